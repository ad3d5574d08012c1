// The start of the program that makes each call both ways.
#include "random.h"

#include <metart.h>

#include <cstdio>

int variable = 1;
const int constant = 1;
std::string word = "1";
int agreed = 0, refused = 0, wrong = 0;

template <class Asked, class Self>
using Viewed = std::conditional_t<std::is_const_v<Self>, const Asked, Asked>;

// Twice, since the second call takes the cached way.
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
    // Only these have no conversion here that C++ lacks.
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

inline int finish() {
    std::printf("%d agreed, %d refused by both, %d wrong\n", agreed, refused, wrong);
    return wrong > 0 || agreed < 30;
}

