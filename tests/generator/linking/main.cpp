#include "testing.h"

using namespace metart;

TEST_CASE("only what links is callable") {
    Object widget = getClass("Widget").create();
    CHECK(number(widget.call("plain")) == 7 && number(widget.call("twice", 2)) == 4);
    CHECK(widget.klass().name() == "Widget");
    Value opaque = getClass("Opaque").method("make")();
    CHECK(number(opaque.call("value")) == 3);
    FAILS(widget.call("calls_hidden"), METART_UNAVAILABLE, "Helper::compute");
    FAILS(getClass("Holder").create(), METART_UNAVAILABLE, "none of the libraries");
    FAILS(getClass("InlineHeir").create(), METART_UNAVAILABLE, "none of the libraries");
}
