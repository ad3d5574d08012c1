// Damaged streams are errors, and a failed load leaves nothing behind.

extern "C" std::size_t __sanitizer_get_current_allocated_bytes() __attribute__((weak));
extern "C" void __lsan_disable() __attribute__((weak));
extern "C" void __lsan_enable() __attribute__((weak));

// How many points are read before the stream ends or fails, and the kind of that failure.
static std::pair<int, metart_error_kind> readPoints(std::string_view bytes) {
    int count = 0;
    const metart::Error error = errorOf([&] {
        ustream::Uistream in(bytes);
        for (Point point; !in.at_end(); ++count) {
            in >> point;
            CHECK(point.x == count);
        }
    });
    return {count, error.kind()};
}

TEST_CASE("every flipped bit and every cut is an error") {
    for (Compression compression : {Compression::none, Compression::lz4}) {
        std::string bytes;
        std::vector<int> graphsBefore;
        ustream::Uostream out(bytes, compression);
        for (int index = 0; index < 3; ++index) {
            (out << Point{index, 0}).flush();
            graphsBefore.resize(bytes.size(), index);
        }
        out.close();
        graphsBefore.resize(bytes.size(), 3);
        CHECK(readPoints(bytes) == std::pair(3, METART_OTHER) && readPoints(bytes + "x") == std::pair(3, METART_DAMAGED));
        for (std::size_t at = 0; at < bytes.size(); ++at) {
            CHECK(readPoints(bytes.substr(0, at)) == std::pair(graphsBefore[at], METART_TRUNCATED));
            for (int flip : {1, 2, 4, 8, 16, 32, 64, 128, 255}) {
                std::string damaged = bytes;
                damaged[at] = static_cast<char>(damaged[at] ^ flip);
                CHECK(readPoints(damaged) == std::pair(graphsBefore[at], METART_DAMAGED));
            }
        }
    }
    FAILS(ustream::load("<?xml version=\"1.0\"?>"), METART_DAMAGED, "no ObjectStream");
}

TEST_CASE("a graph that is dropped whole is noticed") {
    std::string bytes;
    ustream::Uostream out(bytes);
    out << Point{0, 0};
    const std::size_t start = bytes.size();
    out << Point{1, 0};
    const std::size_t length = bytes.size() - start;
    (out << Point{2, 0}).close();
    CHECK(readPoints(std::string(bytes).erase(start, length)) == std::pair(1, METART_DAMAGED));
    CHECK(readPoints(std::string(bytes).erase(start + length, length)) == std::pair(2, METART_DAMAGED));
}

TEST_CASE("damage in bulk data leaves the target alone") {
    std::string bytes = ustream::dump(bulkOf(600000, 100));
    bytes[bytes.size() / 2] ^= 1;
    Bulk target = bulkOf(2, 2);
    FAILS(ustream::Uistream{bytes} >> target, METART_DAMAGED, "checksum");
    CHECK(ustream::equal(target, bulkOf(2, 2)));
}

// Gives a changed stream of one graph the checksums that it would have been written with.
static void reseal(std::string& bytes) {
    static const auto table = [] {
        std::array<std::uint32_t, 256> table{};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
        }
        return table;
    }();
    for (std::size_t at = 8; bytes[at] != 'E';) {
        std::size_t length = 0;
        std::memcpy(&length, &bytes[at + 1], 6);
        std::uint32_t sum = ~0u;
        for (unsigned char byte : std::string_view(bytes).substr(at + 8, length)) sum = table[(sum ^ byte) & 255] ^ sum >> 8;
        sum = ~sum;
        std::memcpy(&bytes[at + 8 + length], &sum, 4);
        at += 12 + length;
    }
}

TEST_CASE("under a valid checksum a load is sound or leaks nothing") {
    Everything everything;
    fill(everything);
    const std::string bytes = ustream::dump(everything);
    std::size_t graphLength = 0;
    std::memcpy(&graphLength, &bytes[9], 6);
    Random random{7};
    int failed = 0;
    for (int round = 0; round < 2500; ++round) {
        std::string changed = bytes;
        const std::size_t schema = graphLength + 28;
        const std::size_t at = round % 20 ? 16 + random.below(graphLength) : schema + random.below(bytes.size() - 12 - schema);
        // Most zero bytes are in the deque's doubles, where a change tests nothing.
        if (changed[at] == 0 && random.below(4)) continue;
        changed[at] = static_cast<char>(random.below(2) ? random.below(256) : changed[at] + 4 * (random.below(3) - 1) + random.below(2));
        reseal(changed);
        // A graph that does load may break its classes' invariants, so it is never destroyed.
        const auto load = [&] {
            Everything* copy = nullptr;
            if (__lsan_disable) __lsan_disable();
            errorOf([&] { ustream::Uistream(changed) >> copy; });
            if (__lsan_enable) __lsan_enable();
            return copy;
        };
        if (load()) continue;
        ++failed;
        if (!__sanitizer_get_current_allocated_bytes) continue;
        const std::size_t before = __sanitizer_get_current_allocated_bytes();
        load();
        if (__sanitizer_get_current_allocated_bytes() != before) FAIL_CHECK("a leak in round ", round);
    }
    CHECK(failed > 200);
}
