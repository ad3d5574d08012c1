// The containers that the benchmark saves and loads. Each is the one field of a root.
#pragma once

#include <QHash>
#include <QList>
#include <QMap>
#include <QString>
#include <boost/circular_buffer.hpp>
#include <boost/container/deque.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/vector.hpp>
#include <boost/optional.hpp>
#include <boost/unordered_map.hpp>
#include <string>
#include <vector>

struct Point {
    int id;
    double x, y;
    bool operator==(const Point& other) const { return id == other.id && x == other.x && y == other.y; }
};

struct Contact {
    int id;
    QString name;
    QList<int> scores;
    bool operator==(const Contact& other) const { return id == other.id && name == other.name && scores == other.scores; }
};

struct StdDoubles { std::vector<double> all; };

struct BoostDoubles { boost::container::vector<double> all; };
struct BoostStrings { boost::container::vector<std::string> all; };
struct BoostSmallVectors { std::vector<boost::container::small_vector<int, 4>> all; };
struct BoostOptionals { std::vector<boost::optional<int>> all; };
struct BoostDeque { boost::container::deque<int> all; };
struct BoostList { boost::container::list<Point> all; };
struct BoostRing { boost::circular_buffer<int> all; };
struct BoostMap { boost::container::map<int, std::string> all; };
struct BoostFlatMap { boost::container::flat_map<int, double> all; };
struct BoostHashMap { boost::unordered_map<std::string, int> all; };

struct QtDoubles { QList<double> all; };
struct QtText { QString all; };
struct QtStrings { QList<QString> all; };
struct QtContacts { QList<Contact> all; };
struct QtMap { QMap<int, QString> all; };
struct QtHash { QHash<QString, int> all; };
