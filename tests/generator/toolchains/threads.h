#pragma once

#include <pthread.h>

#include <string>

struct Worker {
    bool isCancelled = false;
    Worker() = default;
    explicit Worker(bool cancels) : isCancelled(cancels) { work(); }
    int work() {
        if (isCancelled) pthread_cancel(pthread_self());
        pthread_testcancel();
        return 1;
    }
    std::string describe(const std::string& text) { return text + std::to_string(work()); }
    void leave(void* result) { pthread_exit(result); }
};
