// Objects behind smart pointers that have adapters.
#pragma once

#include <boost/enable_shared_from_this.hpp>
#include <boost/intrusive_ptr.hpp>
#include <boost/make_shared.hpp>
#include <boost/weak_ptr.hpp>
#include <memory>
#include <opencv2/core/cvstd.hpp>

namespace market {

inline int alive = 0;

struct Observable {
    virtual ~Observable() = default;
    int observers = 7;
};
struct Quote {
    virtual ~Quote() = default;
    virtual double value() const = 0;
};
struct Price : Observable, Quote, boost::enable_shared_from_this<Price> {
    explicit Price(double amount) : amount(amount) { ++alive; }
    ~Price() override { --alive; }
    double value() const override { return amount; }
    long owners() { return shared_from_this().use_count() - 1; }
    double amount;
};

struct Book {
    boost::shared_ptr<Quote> quote;
    boost::weak_ptr<Quote> watched;
    const boost::shared_ptr<Quote>& current() const { return quote; }
    bool isWatching() const { return !watched.expired(); }
};

inline boost::shared_ptr<Quote> quoteOf(double amount) { return amount ? boost::make_shared<Price>(amount) : nullptr; }
inline double valueOf(const boost::shared_ptr<const Quote>& quote) { return quote ? quote->value() : -1; }
inline int observersOf(boost::shared_ptr<Observable> it) { return it->observers; }
inline double amountOf(const boost::shared_ptr<Price>& price) { return price->amount; }
inline double byReference(const Quote& quote) { return quote.value(); }
inline double byStandard(std::shared_ptr<Quote> quote) { return quote->value(); }
inline double byOpenCv(cv::Ptr<Quote> quote) { return quote->value(); }
inline cv::Ptr<Quote> openCvQuote() { return cv::makePtr<Price>(4); }

struct Node {
    Node() { ++alive; }
    virtual ~Node() { --alive; }
    int countFromInside() { return boost::intrusive_ptr<Node>(this)->count; }
    friend void intrusive_ptr_add_ref(Node* it) { ++it->count; }
    friend void intrusive_ptr_release(Node* it) {
        if (!--it->count) delete it;
    }
    int count = 0;
    boost::intrusive_ptr<Node> next;
};
struct Leaf : Node {};
struct Tree {
    int height = 0;
    Node embedded;
    boost::intrusive_ptr<Node> root;
    Node* raw = nullptr;
    Node& rootNode() { return *root; }
};

template <class T>
class Box {
public:
    explicit Box(T* held = nullptr) : held_(held) {}
    template <class U>
    Box(Box<U>&& other) : held_(std::move(other.held_)) {}
    T* get() const { return held_.get(); }
    std::unique_ptr<T> held_;
};
inline Box<Price> boxed(double amount) { return Box<Price>(amount ? new Price(amount) : nullptr); }
inline double consume(Box<Quote> quote) { return quote.get()->value(); }

}  // namespace market
