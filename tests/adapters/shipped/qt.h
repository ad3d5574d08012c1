#pragma once

#include <QByteArray>
#include <QDateTime>
#include <QHash>
#include <QList>
#include <QMap>
#include <QQueue>
#include <QSet>
#include <QSharedData>
#include <QSharedPointer>
#include <QString>
#include <QVarLengthArray>
#include <vector>

#include "elements.h"

struct Texts {
    QString text;
    QByteArray bytes;
};

struct Containers {
    QList<int> numbers;
    QStringList words;
    QList<NoDefault> noDefaults;
    QQueue<int> queue;
    QVarLengthArray<QString, 4> few;
    QMap<QString, QList<int>> map;
    QMultiMap<int, int> multimap;
    QHash<QString, int> hash;
    QMultiHash<int, int> multihash;
    QSet<QString> set;
};

struct Web {
    QList<Link> list, twin;
    QMap<int, Link> map;
    QHash<int, Link> hash;
    const Link* chosen = nullptr;
};

struct Owner {
    Owner() : link(new Link) {}
    Owner(const Owner& other) : link(new Link(*other.link)) {}
    Owner& operator=(const Owner& other) { return *link = *other.link, *this; }
    ~Owner() { delete link; }
    Link* link;
};
struct Twins {
    QList<Owner> one, other;
};

struct Diary {
    QList<QDateTime> times;
};

struct Page : QSharedData {
    int number = 0;
};
struct Owners {
    QSharedPointer<Circle> circle, none;
    QList<QSharedPointer<Shape>> shapes;
    QWeakPointer<Circle> watcher;
    QExplicitlySharedDataPointer<Page> page;
};

struct Standard {
    std::u16string text;
    std::string bytes;
};
