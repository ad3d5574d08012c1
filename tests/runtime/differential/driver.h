// The start of the program that makes each call both directly and through meta objects.
#include "random.h"

#include <metart.h>

#include <cstdio>

int variable = 1;
const int constant = 1;
std::string word = "1";
int agreed = 0, refused = 0, wrong = 0;

template <class Asked, class Self>
using Viewed = std::conditional_t<std::is_const_v<Self>, const Asked, Asked>;

// Twice, since the second call is a cached one.
template <class... Args>
std::string reflected(const char* klass, const char* name, metart::Ref self, Args&&... args) try {
    const metart::Method method = metart::getClass(klass).method(name);
    const auto call = [&] { return method.invoke(self, static_cast<std::conditional_t<std::is_reference_v<Args>, Args, std::decay_t<Args>>>(args)...); };
    const long first = call().template as<long>();
    return first == call().template as<long>() ? std::to_string(first) : "unsteady";
} catch (const metart::Error& error) {
    return error.what();
}

inline void tally(int& count, bool isRight, const char* source, const std::string& expected, const std::string& got) {
    ++(isRight ? count : wrong);
    if (!isRight) std::printf("%s\n  C++: %s\n  metart: %s\n", source, expected.c_str(), got.c_str());
}

template <class Asked, class Direct, class Self, class First, class... Rest>
void compare(const char* source, const char* klass, const char* name, Direct direct, Self& self, First&& first, Rest... rest) {
    using Plain = std::decay_t<First>;
    // metart has conversions that C++ lacks, but none for these, so both must refuse the same calls.
    constexpr bool isStrict = std::is_same_v<Plain, Scoped> || std::is_same_v<Plain, Convertible>;
    constexpr bool isPointer = std::is_pointer_v<Plain>;
    if constexpr (!std::is_convertible_v<Self*, Viewed<Asked, Self>*>) {
        return;
    } else if constexpr (std::is_invocable_v<Direct, Viewed<Asked, Self>&, First, Rest...>) {
        // A string made from nullptr is undefined.
        if (std::is_null_pointer_v<Plain> && reflected(klass, name, metart::ref(self), nullptr, Rest(rest)...).size() > 20) return;
        tookBool = false;
        const std::string expected = std::to_string(direct(static_cast<Viewed<Asked, Self>&>(self), std::forward<First>(first), Rest(rest)...));
        // A pointer loses its value as a bool.
        if (isPointer && tookBool) return;
        const std::string got = reflected(klass, name, metart::ref(self), std::forward<First>(first), Rest(rest)...);
        tally(agreed, got == expected, source, expected, got);
    } else if constexpr (isStrict) {
        const std::string got = reflected(klass, name, metart::ref(self), std::forward<First>(first), Rest(rest)...);
        tally(refused, !std::isdigit(got[0]), source, "does not compile", got);
    }
}

#define COMPARE(Asked, name, self, ...)                                                          \
    compare<Asked>(                                                                              \
        #self " as " #Asked ": " #name "(" #__VA_ARGS__ ")", #Asked, #name,                      \
        [](auto& object, auto&&... args) -> decltype(object.name(decltype(args)(args)...)) {     \
            return object.name(decltype(args)(args)...);                                         \
        },                                                                                       \
        self, __VA_ARGS__)

// A call that C++ rejects is seldom compared, so this also checks that the calls were well chosen.
inline int finish(int calls) {
    std::printf("%d calls: %d agreed, %d refused by both, %d wrong\n", calls, agreed, refused, wrong);
    return wrong > 0 || agreed + refused < calls * 2 / 3 || refused == 0 || refused > agreed / 4;
}

