// Observers of replicas and of remote objects. Link with -lmetart_remote.
#pragma once

#include "../metart.h"
#include "../metart_remote_c.h"

#include <chrono>
#include <functional>
#include <memory>

#include "push_macros.inc"

namespace metart {

// A change that has been applied to an object. metart_update describes the members.
struct Update {
    std::uint64_t number;
    std::string kind, name, target, description, error;
    bool isLocal;
};

namespace detail {

// What an observer has thrown, on its way out of metart::poll.
inline thread_local std::exception_ptr observerFailure;

}  // namespace detail

// An observer, which lasts as long as this or a copy of it.
class [[nodiscard]] Subscription {
public:
    using Callback = std::function<void(const Update&)>;

    Subscription() = default;
    // `observe` is a function of the C ABI, such as metart_replica_observe.
    template <class Observe, class Target>
    Subscription(Observe observe, Target target, Callback callback) : state_(std::make_shared<State>()) {
        state_->callback = std::move(callback);
        detail::check(observe(target, metart_observer{notify, state_.get()}, &state_->raw));
    }
    void cancel() {
        if (state_) metart_subscription_free(std::exchange(state_->raw, nullptr));
    }

private:
    struct State : std::enable_shared_from_this<State> {
        Callback callback;
        metart_subscription* raw = nullptr;
        ~State() { metart_subscription_free(raw); }
    };

    static bool notify(void* context, const metart_update* it) noexcept {
        using detail::string;
        // The callback may destroy its own subscription.
        const std::shared_ptr<State> state = static_cast<State*>(context)->shared_from_this();
        try {
            state->callback({it->number, string(it->kind), string(it->name), string(it->target), string(it->description),
                             string(it->error), it->is_local});
            return true;
        } catch (...) {
            detail::observerFailure = std::current_exception();
            return false;
        }
    }

    std::shared_ptr<State> state_;
};

// Runs the callbacks of the updates that are waiting, and returns their number. If there are none it waits
// up to `timeout` for some, or for ever if that is negative. A callback's exception comes out of it.
inline std::size_t poll(std::chrono::duration<double> timeout = {}) {
    std::size_t count = 0;
    metart_error* error = metart_poll(timeout.count(), &count);
    if (const std::exception_ptr failure = std::exchange(detail::observerFailure, nullptr)) {
        metart_error_free(error);
        std::rethrow_exception(failure);
    }
    detail::check(error);
    return count;
}

// Readable when metart::poll may have something to deliver.
inline int eventDescriptor() { return detail::ask<int>(metart_fileno); }

}  // namespace metart

#include "pop_macros.inc"
