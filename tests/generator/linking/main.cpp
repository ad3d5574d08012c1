#include "check.h"

using namespace metart;

int main() {
    Object widget = getClass("Widget").create();
    CHECK(number(widget.call("plain")) == 7 && number(widget.call("twice", 2)) == 4);
    CHECK(widget.klass().name() == "Widget");
    Value opaque = getClass("Opaque").method("make")();
    CHECK(number(opaque.call("value")) == 3);
    REFUSED(METART_UNAVAILABLE, "Helper::compute", widget.call("calls_hidden"));
    REFUSED(METART_UNAVAILABLE, "none of the libraries", getClass("Holder").create());
    REFUSED(METART_UNAVAILABLE, "none of the libraries", getClass("InlineHeir").create());
    return failures != 0;
}
