// Each value is compared with what the compiler itself makes of it.
#include "numbers.h"

#include "testing.h"

#include <ustream.h>

using namespace metart;

template <class T>
bool isKnown(T& object) {
    Object copy = ustream::load(ustream::dump(object));
    return copy.as<T&>().mark == object.mark && number(ref(object).get("mark")) == object.mark;
}

TEST_CASE("numbers agree with the compiler") {
    Mixed mixed;
    Ref it = ref(mixed);
    CHECK(number(it.get("wide")) == 'q' && it.get("wide").as<wchar_t>() == L'q');
    it.set("wide", L'r');
    CHECK(mixed.wide == L'r' && mixed.afterWide == -1 && it.call("following", L'a').as<wchar_t>() == L'b');
    CHECK(number(it.get("byte")) == mixed.byte && number(it.field("bytes")[0]) == mixed.bytes[0]);
    CHECK(number(it.get("nibble")) == mixed.nibble && number(it.call("widen", int(mixed.byte))) == mixed.byte);
    FAILS(it.set("byte", mixed.byte < 0 ? 200 : -56), METART_RANGE, "char");
    CHECK(number(getEnumerator("Letter::last")) == int(Letter::last));
    CHECK(number(it.get("small")) == low && it.call("other", low).as<Small>() == high);
    CHECK(it.get("real").as<double>() == 0.5 && it.call("twice", 1.25).as<long double>() == 2.5L);

    CHECK(getEnumerator("Vast::up").as<Vast>() == Vast::up && it.get("vast").as<Vast>() == Vast::down);
    CHECK(it.call("echo").as<Wide>() == mixed.echo() && it.call("isUp").as<bool>());
    CHECK(it.call("echo", -Mixed::limit).as<Wide>() == -Mixed::limit && it.get("huge").as<UnsignedWide>() == mixed.huge);
    CHECK(getVariable("Mixed::limit").get().as<Wide>() == Mixed::limit);
    Object copy = ustream::load(ustream::dump(mixed));
    CHECK(copy.as<Mixed&>().wide == L'r' && copy.as<Mixed&>().vast == Vast::down && copy.as<Mixed&>().real == 0.5);

    Sample sample;
    CHECK(ref(sample).get("x").as<double>() == 1.5 && ref(sample).field("all")[0].as<float>() == 1.5f);
    CHECK(ref(sample).call("sum", sample.x, &sample.x).as<double>() == 5.5);

    Tags tags;
    CHECK(isKnown(tags.null));
    CHECK(isKnown(tags.member));
    CHECK(isKnown(tags.wide));
    CHECK(isKnown(tags.widest));
    CHECK(isKnown(tags.twice));
}
