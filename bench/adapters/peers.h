// Boost.Serialization and QDataStream, and what each needs to be told about the workloads.
//
// Boost.Serialization knows nothing of Boost.Container or of circular_buffer. The functions here do what
// its own do for the standard containers: one block for adjacent numbers, and a hint for each entry of a map.
#pragma once

#include <QDataStream>
#include <QIODevice>
#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/library_version_type.hpp>  // 1.74's headers below omit it
#include <boost/serialization/boost_unordered_map.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/optional.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>

#include "../streams/contestant.h"
#include "workloads.h"

namespace boost::serialization {

template <class Archive, class C> void adjacent(Archive& archive, C& all) {
    collection_size_type count(all.size());
    archive & count;
    if (Archive::is_loading::value) all.resize(count);
    archive & make_array(all.data(), count);
}

template <class Archive, class C> void one_by_one(Archive& archive, C& all) {
    collection_size_type count(all.size());
    archive & count;
    if (Archive::is_loading::value) all.resize(count);
    for (auto& element : all) archive & element;
}

template <class Archive, class C> void entries(Archive& archive, C& all) {
    if constexpr (Archive::is_loading::value) load_map_collection(archive, all);
    else stl::save_collection(archive, all);
}

template <class A> void serialize(A& archive, Point& it, unsigned) { archive & it.id & it.x & it.y; }
template <class A, class T> void serialize(A& archive, container::vector<T>& it, unsigned) { adjacent(archive, it); }
template <class A> void serialize(A& archive, container::small_vector<int, 4>& it, unsigned) { adjacent(archive, it); }
template <class A> void serialize(A& archive, container::deque<int>& it, unsigned) { one_by_one(archive, it); }
template <class A> void serialize(A& archive, container::list<Point>& it, unsigned) { one_by_one(archive, it); }
template <class A> void serialize(A& archive, circular_buffer<int>& it, unsigned) { one_by_one(archive, it); }
template <class A> void serialize(A& archive, container::map<int, std::string>& it, unsigned) { entries(archive, it); }
template <class A> void serialize(A& archive, container::flat_map<int, double>& it, unsigned) { entries(archive, it); }

}  // namespace boost::serialization

struct BoostArchive {
    static constexpr const char* name = "boost";
    static constexpr unsigned flags = boost::archive::no_header | boost::archive::no_codecvt;
    Sink sink;

    template <class Root> void save(const Root& root) {
        sink.clear();
        boost::archive::binary_oarchive(sink, flags) << root.all;
    }
    template <class Root> Root* load() {
        Source source;
        source.reset(sink.bytes());
        auto* root = new Root;
        boost::archive::binary_iarchive(source, flags) >> root->all;
        return root;
    }
};

inline QDataStream& operator<<(QDataStream& out, const Contact& it) { return out << it.id << it.name << it.scores; }
inline QDataStream& operator>>(QDataStream& in, Contact& it) { return in >> it.id >> it.name >> it.scores; }

// In the machine's byte order, which spares it the swapping that it does by default.
struct QtStream {
    static constexpr const char* name = "QDataStream";
    QByteArray bytes;

    template <class Root> void save(const Root& root) {
        QDataStream out(&bytes, QIODevice::WriteOnly);
        out.setByteOrder(QDataStream::ByteOrder(QSysInfo::ByteOrder));
        out << root.all;
    }
    template <class Root> Root* load() {
        QDataStream in(bytes);
        in.setByteOrder(QDataStream::ByteOrder(QSysInfo::ByteOrder));
        auto* root = new Root;
        in >> root->all;
        return root;
    }
};
