#include "qt.h"

#include <QTimeZone>
#include <cstdlib>
#include <ctime>

#include "carried.h"

static QString qword(int number) { return QString::fromStdString(word(number)); }

TEST_CASE("strings keep every unit, and null apart from empty") {
    const char16_t units[] = {u'é', 0, 0xd800, 0xfeff};
    const Texts all[] = {{}, {"", ""}, {QStringLiteral("static"), QByteArray::fromRawData("raw and more", 3)},
                         {QString(reinterpret_cast<const QChar*>(units), 4), QByteArray("\0\xff", 2)}};
    for (const Texts& it : all) {
        const auto copy = carried(it);
        CHECK(copy->text == it.text && copy->text.isNull() == it.text.isNull());
        CHECK(copy->bytes == it.bytes && copy->bytes.isNull() == it.bytes.isNull());
        CHECK(copy->bytes.constData()[copy->bytes.size()] == 0);
    }
}

TEST_CASE("a field changes from a standard string and back") {
    const auto texts = changed<Texts>(Standard{u"café", "bytes"});
    CHECK(texts->text == "café" && texts->bytes == "bytes");
    const auto back = changed<Standard>(*texts);
    CHECK(back->text == u"café" && back->bytes == "bytes");
}

TEST_CASE("containers, which stay shared with their copies outside the graph") {
    for (int size : sizes) {
        Containers it;
        for (int i = 0; i < size; ++i) {
            it.numbers.prepend(i), it.words << qword(i) << QString(), it.noDefaults.emplace_back(word(i)), it.queue.enqueue(i);
            it.few.append(qword(i)), it.map[qword(i)] = it.numbers, it.multimap.insert(i % 3, i), it.hash[qword(i)] = i;
            it.multihash.insert(i % 3, i), it.set.insert(qword(i));
        }
        const Containers outside = it;
        const auto copy = carried(it);
        CHECK(copy->numbers == it.numbers && copy->words == it.words && copy->noDefaults == it.noDefaults);
        CHECK(copy->queue == it.queue && copy->few == it.few && copy->map == it.map && copy->multimap == it.multimap);
        CHECK(copy->hash == it.hash && copy->multihash == it.multihash && copy->set == it.set);
        CHECK(copy->multihash.values(1) == it.multihash.values(1));
        CHECK(it.words.isSharedWith(outside.words) && it.map.isSharedWith(outside.map) && it.hash.isSharedWith(outside.hash));
        copy->numbers.append(-1), copy->map.clear();
        CHECK(copy->numbers.size() == size + 1);
    }
}

TEST_CASE("pointers lead into and out of elements") {
    Web it;
    it.list.resize(3);
    for (int i = 0; i < 20; ++i) it.map[i].name = it.hash[i].name = word(i);
    it.list[1].next = &it.map[5], it.map[5].next = &it.hash[6], it.hash[6].next = &it.list[1];
    const auto copy = carried(it);
    CHECK(copy->list[1].next == &copy->map[5] && copy->map[5].next == &copy->hash[6] && copy->hash[6].next == &copy->list[1]);
}

TEST_CASE("two lists may share their elements, unless a pointer leads into those") {
    Web it;
    it.map[0].name = word(0);
    it.twin = it.list = {{word(1), &it.map[0]}, {word(2)}};
    const auto copy = carried(it);
    CHECK(copy->list[0].next == &copy->map[0] && copy->twin[0].next == &copy->map[0] && copy->twin[1].name == word(2));
    it.chosen = &it.twin.at(1);
    REFUSED(it, "chosen", "share");
}

TEST_CASE("shared elements that own memory are refused until they are detached") {
    Twins it;
    it.other = it.one = {Owner()};
    REFUSED(it, "other", "detach");
    it.other.detach();
    const auto copy = carried(it);
    CHECK(copy->one[0].link != copy->other[0].link);
}

TEST_CASE("times keep their zone, and which of two equal clock times they are") {
    setenv("TZ", "Europe/Berlin", 1), tzset();
    const QTimeZone berlin("Europe/Berlin"), custom("Ship/Time", 4500, "Ship time", "SHT");
    REQUIRE(berlin.isValid());
    const QDate day(2021, 3, 28);
    Diary it{{{}, {QDate(), QTime(1, 2)}, {day, QTime(1, 2, 3, 4)}, {day, QTime(2, 30)}, {day, QTime(2, 30), berlin},
              {QDate(-44, 3, 15), QTime(0, 0), Qt::UTC}, {day, QTime(9, 0), Qt::OffsetFromUTC, -12345},
              {day, QTime(9, 0), custom}, {day, QTime(9, 0), QTimeZone(3600)}, {day, QTime(9, 0), QTimeZone()}}};
    for (int hour : {0, 1}) {
        const QDateTime instant(QDate(2021, 10, 31), QTime(hour, 30), Qt::UTC);
        it.times << instant.toLocalTime() << instant.toTimeZone(berlin);
    }
    const auto copy = carried(it);
    const auto facts = [](const QDateTime& time) {
        return std::make_tuple(time.isNull(), time.isValid(), time.date(), time.time(), time.timeSpec(), time.offsetFromUtc(),
                               time.isValid() ? time.toMSecsSinceEpoch() : 0, time.timeZone().id(), time.timeZoneAbbreviation());
    };
    for (int i = 0; i < it.times.size(); ++i) {
        CAPTURE(i);
        CHECK(facts(copy->times[i]) == facts(it.times[i]));
    }
}

TEST_CASE("smart pointers keep their sharing") {
    Owners it;
    it.watcher = it.circle = QSharedPointer<Circle>::create();
    it.circle->radius = 2;
    it.shapes = {it.circle, QSharedPointer<Shape>(new Circle), {}};
    it.page = new Page;
    const auto copy = carried(it);
    CHECK(copy->shapes[0] == copy->circle && copy->watcher == copy->circle && copy->circle->radius == 2);
    CHECK(copy->shapes[1].dynamicCast<Circle>() && !copy->shapes[2] && !copy->none && copy->page->ref.loadRelaxed() == 1);
    copy->circle.reset();
    CHECK(!copy->watcher.isNull());
    copy->shapes.clear();
    CHECK(copy->watcher.isNull());
}
