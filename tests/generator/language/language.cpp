#include "testing.h"
#include "language.h"

using namespace metart;

static int negate_it(int value) { return -value; }

TEST_CASE("fields") {
    Object bits = getClass("lang::Bits").create();
    CHECK(number(bits.get("low")) == 5 && number(bits.get("wide")) == -9 && number(bits.get("secret")) == 2);
    CHECK(getClass("lang::Packed").create().get("value").as<long>() == 8);
    int target = 1;
    Object all = getClass("lang::Fields").create(target);
    all.set("reference", 2);
    CHECK(target == 2 && number(all.get("constant")) == 3 && number(all.get("port")) == 4);
    all.set("y", 1);
    CHECK(number(all.get("both")) == 65536);
    const auto type = [](const char* field) { return getClass("lang::Fields").field(field).type().name(); };
    CHECK(type("grid") == "int[2][3]" && type("row") == "int(*)[3]" && type("member") == "int Key::*");
    CHECK(type("callback") == "int(*)(int) noexcept" && type("method") == "int(lang::Fields::*)() const&");
    CHECK(type("nested") == "lang::Fields::(type of nested)");
    CHECK(number(getClass("Key").create().get("self")) == 3 && number(getClass("Entry").create().get("key")) == 1);
    CHECK(number(getFunction("tally")(getClass("tally").create())) == 4);
}

TEST_CASE("constants") {
    const auto get = [](const char* name) { return getClass("lang::Statics").field(name).get(); };
    CHECK(number(get("bare")) == 11 && get("ratio").as<double>() == 0.5 && text(get("title")) == "title");
    CHECK(text(get("name")) == "name" && number(get("local")) == 12 && number(get("alias")) == 9);
    getClass("lang::Statics").field("hidden").set(90);
    CHECK(lang::Statics::peek() == 90 && number(get("secret_").get("value")) == 10);
    CHECK(number(getVariable("lang::global").get()) == 13);
    CHECK(getVariable("lang::widest").get().as<lang::Wide>() == lang::Wide::top);
    CHECK(number(getEnumerator("lang::loose")) == 7 && number(getEnumerator("lang::minus")) == -1);
    CHECK(getType("lang::Colour").enumerators().size() == 2);
}

TEST_CASE("access") {
    Object final = getClass("lang::Final").create();
    CHECK(number(final.call("who")) == 2 && number(final.call("sealed")) == 25);
    CHECK(number(final.call("guarded")) == 22 && number(final.call("guarded", "four")) == 4);
    CHECK(number(getClass("lang::Base").method("hook").invoke(final)) == 24);
    CHECK(number(getClass("lang::Base").method("shared")()) == 21);
    CHECK(has(getClass("lang::Base").method("inner").reason(), "it is private"));
}

TEST_CASE("operators") {
    Object n = getClass("lang::Number").create(3);
    CHECK(n.call("operator bool").as<bool>() && text(n.call("operator std::string")) == "3");
    CHECK(number(n.call("operator++", 0).get("value")) == 3 && number(n.call("operator()", 1)) == 6);
    CHECK(number(getFunction("lang::operator+")(n, n).get("value")) == 8);
    CHECK(getFunction("lang::operator<")(1, n).as<bool>());
    CHECK(n.call("as<double>").as<double>() == 4 && number(n.call("plus<int>", 1)) == 5);
    CHECK(getClass("lang::Number").method("find<int>").overloads().size() == 2);
    CHECK(number(getFunction("lang::twice<int>")(4)) == 8);
}

TEST_CASE("signatures") {
    Object odd = getClass("lang::Odd").create();
    CHECK(number(odd.call("sum", 2)) == 2 && odd.klass().method("first").callable());
    CHECK(odd.call("chooser").as<int (*)(int)>()(1) == negate_it(1));
    CHECK(number(odd.call("deduced")) == 3 && number(odd.call("old")) == 30 && number(odd.call("größe")) == 31);
    CHECK(number(odd.call("defaults")) == lang::Odd().defaults());
    CHECK(getClass("lang::Odd").method("scale").callable() && getClass("lang::Odd").method("list").callable());
    CHECK(getClass("lang::Odd").method("first").signature() == "int lang::Odd::first(const int (&items)[3])");
    CHECK(!getClass("lang::Odd").method("chooser").isStatic() && getClass("lang::Odd").method("chooser").isConst());
    CHECK(number(getFunction("lang::inner")(1)) == 2);
    CHECK(number(getFunction("lang::by_value")(getClass("lang::CopyOnly").create())) == 32);
}

TEST_CASE("lifecycles") {
    {
        Object pooled = getClass("lang::Pooled").create();
        CHECK(lang::Pooled::live == 1);
    }
    CHECK(lang::Pooled::live == 0 && number(getClass("lang::StackOnly").create().get("value")) == 33);
    CHECK(getClass("lang::Failure").create().copy().as<lang::Failure&>().what() == std::string("failed"));

    lang::Record record;
    record.children.resize(2);
    record.children[1].children.resize(3);
    record.children[1].counts["a"] = 1;
    metart::ref(record).assign(record.children[1]);
    CHECK(record.children.size() == 3 && record.counts.at("a") == 1);
}

TEST_CASE("templates") {
    Object box = getClass("lang::IntBox").create();
    box.call("put");
    CHECK(number(box.call("last")) == 7 && number(box.call("cursor").call("next")) == 1);
    CHECK(box.klass().name() == "lang::Box<int>" && number(box.klass().field("capacity").get()) == 2);
    CHECK(number(box.klass().field("made").get()) == lang::IntBox::made);
    CHECK(getFunction("lang::operator==")(box, box).as<bool>());

    Object uses = getClass("lang::Uses").create();
    CHECK(uses.field("boxed").klass().name() == "lang::Box<double, 3, '@'>");
    uses.field("boxed").call("put", 1.5);
    uses.field("heir").call("put", 2L);
    CHECK(number(uses.field("heir").call("last")) == 2);
    CHECK(text(getClass("lang::Renamed<int>").create("s").get("name")) == "s");
    CHECK(number(uses.field("pointer").call("which")) == 1 && number(uses.field("pack").call("count", 1, 'c')) == 2);
    CHECK(number(uses.field("sign").call("get")) == -1);
    CHECK(number(getClass("lang::Trait<char>").create().call("which")) == 2);
    CHECK(number(getClass("lang::Trait<float>").create().call("which")) == 0);
}
