// A bank account, in two releases that share this header. The second has a regression that no
// result shows until much later. docs/runclass.md catches it with a log.
#pragma once

#include <ctime>
#include <string>

/// Money that can be withdrawn up to a daily limit.
class Account {
public:
    Account(const std::string& owner, int dailyLimit);

    /// Throws std::invalid_argument unless the amount is positive.
    void deposit(int amount);
    /// Returns false, and changes nothing, if the balance or today's limit does not cover it.
    bool withdraw(int amount);
    int balance() const;

private:
    std::string owner_;
    int balance_ = 0;
    int dailyLimit_;
    int withdrawnToday_ = 0;
    std::time_t opened_;
};
