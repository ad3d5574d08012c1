#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

struct Entry {
    virtual ~Entry() = default;
    virtual long worth() const { return amount; }
    long amount = 0;
    Entry* previous = nullptr;
};

struct Refund : Entry {
    long worth() const override { return -amount; }
};

struct Ledger {
    void pay(long amount, const std::string& note = "none") { add(std::make_unique<Entry>(), amount, note); }
    void refund(long amount) { add(std::make_unique<Refund>(), amount, "refund"); }
    long total() const {
        long sum = 0;
        for (const Entry* it = entries.back().get(); it; it = it->previous) sum += it->worth();
        return sum;
    }
    std::string title() const { return owner; }

    const char* owner = "";
    std::vector<std::unique_ptr<Entry>> entries;
    std::map<std::string, int> notes;

private:
    void add(std::unique_ptr<Entry> entry, long amount, const std::string& note) {
        entry->amount = amount;
        entry->previous = entries.empty() ? nullptr : entries.back().get();
        entries.push_back(std::move(entry));
        ++notes[note];
    }
};
