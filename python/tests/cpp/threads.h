// Callbacks from threads that the library starts, and the ways in which a call may wait for one.
#pragma once
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <thread>

namespace threads {

struct Task {
    virtual ~Task() = default;
    virtual int run() = 0;
};

inline int joined(std::function<int()> f) {
    int result = 0;
    std::thread([&] { result = f(); }).join();
    return result;
}
inline std::string caught(std::function<int()> f) {
    std::string message;
    std::thread([&] {
        try { f(); } catch (const std::exception& error) { message = error.what(); } catch (...) { throw; }
    }).join();
    return message;
}
inline int future(Task& task) { return std::async(std::launch::async, [&] { return task.run(); }).get(); }
inline int spun(std::function<int()> f) {
    std::atomic<int> result{0};
    std::thread worker([&] { result = f(); });
    while (!result) {}
    worker.join();
    return result;
}

// Calls back with its lock held, until it is destroyed.
class Ticker {
public:
    explicit Ticker(std::function<void()> f) : worker([this, f] { while (tick(f)) std::this_thread::sleep_for(std::chrono::microseconds(50)); }) {}
    ~Ticker() {
        stopped = true;
        worker.join();
    }
    int count() {
        std::lock_guard<std::mutex> lock(mutex);
        return ticks;
    }
    void waitFor(int wanted) {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [&] { return ticks >= wanted; });
    }

private:
    bool tick(const std::function<void()>& f) {
        std::lock_guard<std::mutex> lock(mutex);
        f();
        ++ticks;
        changed.notify_all();
        return !stopped;
    }
    std::mutex mutex;
    std::condition_variable changed;
    std::atomic<bool> stopped{false};
    int ticks = 0;
    std::thread worker;
};

// Only the new thread has the pointer, until `release` lets it run.
inline std::atomic<int> gate{0}, outcome{0};
inline void runLater(Task* task, bool deletes) {
    gate = outcome = 0;
    std::thread([=] {
        while (!gate) std::this_thread::sleep_for(std::chrono::milliseconds(1));
        int result = task->run();
        if (deletes) delete task;
        outcome = result;
    }).detach();
}
inline int release() {
    gate = 1;
    while (!outcome) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return outcome;
}

inline void forever(std::function<void()> f) {
    std::thread([f] { for (;;) f(); }).detach();
}
struct Farewell {
    std::function<void()> f;
    ~Farewell() { if (f) f(); }
};
inline Farewell farewell;

}
