// A thread is cancelled or exits inside each kind of call.
#include "threads.h"

#include "testing.h"

using namespace metart;

// The thread's result, or null if the caller's destructors did not run.
template <class Body>
void* outcome(Body body) {
    struct Job {
        Body body;
        bool isUnwound = false;
    } job{body};
    const auto run = [](void* given) -> void* {
        struct Witness {
            Job& job;
            ~Witness() { job.isUnwound = true; }
        } witness{*static_cast<Job*>(given)};
        witness.job.body();
        return nullptr;
    };
    pthread_t thread;
    void* result;
    pthread_create(&thread, nullptr, run, &job);
    pthread_join(thread, &result);
    return job.isUnwound ? result : nullptr;
}

TEST_CASE("cancellation unwinds through a call") {
    Worker worker;
    const auto work = [&] { ref(worker).call("work"); };
    const auto describe = [&] { ref(worker).call("describe", "text"); };
    const auto bound = [&] { getClass("Worker").method("work").bind<int()>()(&worker); };
    const auto create = [&] { getClass("Worker").create(worker.isCancelled); };
    // The second round cancels calls that the first has cached.
    for (int round = 0; round < 2; ++round) {
        for (bool isCancelled : {true, false}) {
            worker.isCancelled = isCancelled;
            void* const expected = isCancelled ? PTHREAD_CANCELED : nullptr;
            CHECK(outcome(work) == expected && outcome(describe) == expected);
            CHECK(outcome(bound) == expected && outcome(create) == expected);
        }
    }
    CHECK(outcome([&] { ref(worker).call("leave", static_cast<void*>(&worker)); }) == &worker);
}
