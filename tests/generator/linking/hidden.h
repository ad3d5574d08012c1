// A library that exports only some of what it declares.
#pragma once

#include <memory>
#include <vector>

#define API __attribute__((visibility("default")))

struct Helper {
    Helper();
    Helper(const Helper&);
    ~Helper();
    static int table;
    static int compute();
};

struct Opaque {
    API static Opaque* make();
    virtual ~Opaque();
    virtual int value() const;
};
struct InlineHeir : Opaque {};

class API Widget {
    static int never_defined;
public:
    static const int limit = 3;
    Widget();
    virtual ~Widget();
    virtual int size() const;
    int plain() const { return size() + limit; }
    int calls_hidden() const { return deeper(); }
    int reads_hidden() const { return Helper::table; }
    int makes_hidden() const { Helper helper; return 0; }
    int copies_hidden(const std::vector<Helper>& all) const { return int(std::vector<Helper>(all).size()); }
    int defaults_hidden() const { return twice(); }
    int binds_constant() const { return pass(limit); }
    void frees_hidden(std::unique_ptr<Helper>) {}
    int twice(int value = Helper::compute()) const { return 2 * value; }
    static int pass(const int& value) { return value; }
private:
    int deeper() const { return Helper::compute(); }
};

struct Holder { Helper helper; };
