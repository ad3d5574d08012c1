// Release 1, or with -DRELEASE=2 the one with the regression.
#include "account.h"

#include <stdexcept>

Account::Account(const std::string& owner, int dailyLimit)
    : owner_(owner), dailyLimit_(dailyLimit), opened_(std::time(nullptr)) {}

void Account::deposit(int amount) {
    if (amount <= 0) throw std::invalid_argument("a deposit must be positive");
    balance_ += amount;
}

bool Account::withdraw(int amount) {
#if RELEASE == 2
    // A withdrawal that is refused now counts against the limit.
    withdrawnToday_ += amount;
    if (amount > balance_ || withdrawnToday_ > dailyLimit_) return false;
#else
    if (amount > balance_ || withdrawnToday_ + amount > dailyLimit_) return false;
    withdrawnToday_ += amount;
#endif
    balance_ -= amount;
    return true;
}

int Account::balance() const { return balance_; }
