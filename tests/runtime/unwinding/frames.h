// Each function calls back through another kind of frame, and records how far it got.
#pragma once
#include <stdexcept>
#include <string>

namespace frames {

using Callback = void (*)();

struct Refusal {
    int code;
};

// What has happened since the last call of this.
std::string trace();

Callback same(Callback callback);
void refuse(int code);

void plain(Callback callback);
void nested(Callback callback);
void rollsBack(Callback callback);
void catchesOther(Callback callback);
void catchesAll(Callback callback);
void catchesStandard(Callback callback);
void catchesRefusal(Callback callback);
void throughFuture(Callback callback);

void isNoexcept(Callback callback) noexcept;
void noexceptInside(Callback callback);
void noexceptInlined(Callback callback);
void noexceptWithTry(Callback callback);
void noexceptWithHandler(Callback callback);
void noexceptAroundRollback(Callback callback);
void inDestructor(Callback callback);
void throughC(Callback callback);
void throughQsort(Callback callback);
void throwsAfterC(Callback callback);
void onThread(Callback callback);

// Its destructor is traced.
struct Made {
    Made() = default;
    explicit Made(Callback callback);
    Made(const Made&) = default;
    ~Made();
    int direct(Callback callback);
    std::string text = std::string(40, 'x');
};
Made makesObject(Callback callback);

}  // namespace frames
