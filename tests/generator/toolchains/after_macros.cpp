#include <QString>
#include <X11/X.h>
#include <X11/Xlib.h>

#define check(condition) (void)(condition)
#define error 1
#define T 2
#define Type 3
#define text 4
#define value 5
#define Object 6

#include <ustream.h>

static_assert(error + T + Type + text + value + Object == 21 && None == 0, "they are defined again");
struct Receiver {
public slots:
    void run() { metart::getClass("Receiver").create().call("run"); }
};
