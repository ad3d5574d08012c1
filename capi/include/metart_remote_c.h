// The C ABI of remote objects and replicas, in libmetart_remote.so. cbindgen writes this file from the
// Rust source. The conventions are those of metart_c.h.

#pragma once

#include "metart_c.h"

#include "metart/push_macros.inc"


typedef enum metart_proxy_kind {
    // No result, a null pointer or an empty `optional`.
    METART_PROXY_NULL,
    // A `bool`, a character or an enumerator too.
    METART_PROXY_NUMBER,
    METART_PROXY_TEXT,
    // A container that was returned by value, a pair or a tuple.
    METART_PROXY_LIST,
    // It is on the server.
    METART_PROXY_OBJECT,
    METART_PROXY_OTHER,
} metart_proxy_kind;

// Plain data, or a proxy of an object on a server. Whoever gets one frees it with `metart_proxy_free`.
typedef struct metart_proxy metart_proxy;

// A connection to a server. It stays open as long as it or any of its proxies lasts.
typedef struct metart_remote_connection metart_remote_connection;

// A replicated object, a part of one, or a plain value that one has given. Whoever gets one frees it
// with `metart_replica_free`. One thread at a time may use any of them.
typedef struct metart_replica metart_replica;

// A lock, a batch or a read, until `metart_replica_end`.
typedef struct metart_replica_block metart_replica_block;

// An observer, until it is freed.
typedef struct metart_subscription metart_subscription;

// A change that has been applied to an object. Its texts last for the call of the callback.
typedef struct metart_update {
    // Counts the object's updates from 1.
    uint64_t number;
    // `call`, `set`, `assign`, `set_item`, `insert`, `erase`, `clear` or `reload`.
    metart_text kind;
    // The method or the field, if there is one.
    metart_text name;
    // The part that it was applied to, such as `items[3]`. Empty for the whole object.
    metart_text target;
    // All of it with its arguments, for a person.
    metart_text description;
    // What the library threw, or why it could not be applied.
    metart_text error;
    bool is_local;
} metart_update;

// Gets each update. It may not throw. If it returns false, `metart_poll` ends with an error.
typedef struct metart_observer {
    bool (*notify)(void *context, const struct metart_update *update);
    void *context;
} metart_observer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

void metart_subscription_free(struct metart_subscription *subscription);

// Runs the callbacks of the updates that are waiting, and gives their number. If there are none it waits
// up to `seconds` for some, or for ever if that is negative. One thread at a time may use observers.
metart_error *metart_poll(double seconds, size_t *out);

// A descriptor that is readable when `metart_poll` may have something to deliver. Do not close it.
metart_error *metart_fileno(int *out);

// Connects to `runclass serve`, at the path of its socket or at `nats://HOST:PORT/NAME`. Each request
// may take `seconds`, or with 0 any time.
metart_error *metart_connect(metart_text address, double seconds, struct metart_remote_connection **out);

void metart_remote_free(struct metart_remote_connection *remote);

// Frees all of its objects that are not published. Its proxies then give errors.
metart_error *metart_remote_close(const struct metart_remote_connection *remote);

metart_error *metart_remote_set_timeout(const struct metart_remote_connection *remote, double seconds);

metart_error *metart_remote_create(const struct metart_remote_connection *remote,
                                   metart_text name,
                                   struct metart_proxy *const *args,
                                   size_t count,
                                   struct metart_proxy **out);

// Calls a free or a static function, by its qualified name.
metart_error *metart_remote_call(const struct metart_remote_connection *remote,
                                 metart_text name,
                                 struct metart_proxy *const *args,
                                 size_t count,
                                 struct metart_proxy **out);

// A global, a static member or an enumerator.
metart_error *metart_remote_get(const struct metart_remote_connection *remote,
                                metart_text name,
                                struct metart_proxy **out);

metart_error *metart_remote_set(const struct metart_remote_connection *remote,
                                metart_text name,
                                const struct metart_proxy *value);

// Makes an object on the server from a stream.
metart_error *metart_remote_load(const struct metart_remote_connection *remote,
                                 metart_text stream,
                                 struct metart_proxy **out);

// The object that some client has published. From now on, new objects are made beside it.
metart_error *metart_remote_lookup(const struct metart_remote_connection *remote,
                                   metart_text name,
                                   struct metart_proxy **out);

metart_error *metart_remote_unpublish(const struct metart_remote_connection *remote, metart_text name);

// Lets any client look it up, until it is unpublished or the server ends.
metart_error *metart_proxy_publish(const struct metart_proxy *object, metart_text name);

metart_error *metart_proxy_call(const struct metart_proxy *object,
                                metart_text name,
                                struct metart_proxy *const *args,
                                size_t count,
                                struct metart_proxy **out);

// A field, private or not.
metart_error *metart_proxy_get(const struct metart_proxy *object, metart_text name, struct metart_proxy **out);

metart_error *metart_proxy_set(const struct metart_proxy *object, metart_text name, const struct metart_proxy *value);

// Of a list, or of a container on the server.
metart_error *metart_proxy_size(const struct metart_proxy *object, size_t *out);

// An item of a list, or an element of a container on the server.
metart_error *metart_proxy_at(const struct metart_proxy *object,
                              const struct metart_proxy *key,
                              struct metart_proxy **out);

metart_error *metart_proxy_set_at(const struct metart_proxy *object,
                                  const struct metart_proxy *key,
                                  const struct metart_proxy *value);

// To the end of a sequence, or into a set.
metart_error *metart_proxy_push(const struct metart_proxy *object, const struct metart_proxy *value);

metart_error *metart_proxy_erase(const struct metart_proxy *object, const struct metart_proxy *key);

// All that a loop over it gives, as a list, in one request. The elements of a map are pairs.
metart_error *metart_proxy_elements(const struct metart_proxy *object, struct metart_proxy **out);

// Has `metart_poll` tell the observer of each later update by any client, in order and once.
metart_error *metart_proxy_observe(const struct metart_proxy *object,
                                   struct metart_observer observer,
                                   struct metart_subscription **out);

// Its whole graph, as a stream.
metart_error *metart_proxy_dump(const struct metart_proxy *object, metart_sink sink);

// Its fields, for a person.
metart_error *metart_proxy_print(const struct metart_proxy *object, metart_sink sink);

// Of its dynamic class.
metart_error *metart_proxy_type_name(const struct metart_proxy *object, metart_sink sink);

// Opens this process's replica of the object at a path, or at `nats://HOST:PORT/NAME`. The first process
// makes it, as a `type_` from `args`. With a null `type_` it must exist. An operation may wait for `seconds`.
metart_error *metart_replica_open(metart_text address,
                                  metart_type type_,
                                  const metart_arg *args,
                                  size_t count,
                                  double seconds,
                                  struct metart_replica **out);

// The log is closed with the last of a replica's parts, blocks and observers.
void metart_replica_free(struct metart_replica *object);

// Calls a method: here if the overload is const, and otherwise in every replica.
metart_error *metart_replica_call(const struct metart_replica *object,
                                  metart_text name,
                                  const metart_arg *args,
                                  size_t count,
                                  struct metart_replica **out);

// A field, private or not.
metart_error *metart_replica_get(const struct metart_replica *object, metart_text name, struct metart_replica **out);

metart_error *metart_replica_set(const struct metart_replica *object, metart_text name, const metart_arg *value);

// An element, by its index or its key.
metart_error *metart_replica_at(const struct metart_replica *object,
                                const metart_arg *key,
                                struct metart_replica **out);

// A map gains the key if it lacks it. Other changes of a container are calls, such as `push_back`.
metart_error *metart_replica_set_at(const struct metart_replica *object,
                                    const metart_arg *key,
                                    const metart_arg *value);

// The same object as const. A `stale` one does not ask the log before a read, and may be a little behind.
metart_error *metart_replica_reader(const struct metart_replica *object, bool stale, struct metart_replica **out);

// Brings the replica up to date, and has later reads leave it as it is. A plain value needs no block,
// and gets null.
metart_error *metart_replica_read(const struct metart_replica *object, struct metart_replica_block **out);

// The local object as const or, `as_argument` of an update of the same replica, as it is. Ask for it
// within `metart_replica_read`. It lasts until that ends, or an update is made.
metart_error *metart_replica_local(const struct metart_replica *object, bool as_argument, metart_arg *out);

// No other replica's update comes between those of the block. After `lease` seconds with no update,
// another may break the lock, and the block can then write nothing.
metart_error *metart_replica_lock(const struct metart_replica *object, double lease, struct metart_replica_block **out);

// The updates of the block are not awaited, and give nothing. Its end reports the first that failed.
metart_error *metart_replica_batch(const struct metart_replica *object, struct metart_replica_block **out);

// Ends a block and frees it, even if it fails. Null is no error.
metart_error *metart_replica_end(struct metart_replica_block *block);

// Has `metart_poll` tell the observer of each later update, in order and once.
metart_error *metart_replica_observe(const struct metart_replica *object,
                                     struct metart_observer observer,
                                     struct metart_subscription **out);

// Has every replica compare itself with this one, before it serves another read.
metart_error *metart_replica_verify(const struct metart_replica *object);

// Stores a snapshot now, and trims the log.
metart_error *metart_replica_snapshot(const struct metart_replica *object);

void metart_proxy_free(struct metart_proxy *value);

// Another reference to the same object, or a copy of plain data. Null gives null.
struct metart_proxy *metart_proxy_clone(const struct metart_proxy *value);

// A null pointer, or an empty `optional`.
struct metart_proxy *metart_proxy_new_null(void);

// The number at `number`, of an arithmetic type such as "int".
metart_error *metart_proxy_new_number(metart_text type_name, const void *number, struct metart_proxy **out);

// A value of the enum whose `typeid(T).name()` is `mangled`. By its name, use `metart_remote_get`.
metart_error *metart_proxy_new_enum(metart_text mangled, int64_t value, bool is_signed, struct metart_proxy **out);

metart_error *metart_proxy_new_text(metart_text text, struct metart_proxy **out);

// An object that goes by value, from its stream.
metart_error *metart_proxy_new_stream(metart_text stream, struct metart_proxy **out);

// A braced list of copies of the items.
metart_error *metart_proxy_new_list(struct metart_proxy *const *items, size_t count, struct metart_proxy **out);

// An out-parameter, which a call replaces by what the callee has written. It has the parameter's type
// unless `type_name` names one. `first` may be null.
metart_error *metart_proxy_new_out(metart_text type_name, const struct metart_proxy *first, struct metart_proxy **out);

// What the library threw on the server. It is null if no module describes that, or nothing was thrown.
struct metart_proxy *metart_proxy_thrown(const metart_error *error);

enum metart_proxy_kind metart_proxy_get_kind(const struct metart_proxy *value);

// Stores it at `number` as an arithmetic type, if that holds it.
metart_error *metart_proxy_to_number(const struct metart_proxy *value, metart_text type_name, void *number);

// The bytes last as long as the value.
metart_error *metart_proxy_to_text(const struct metart_proxy *value, metart_text *out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#include "metart/pop_macros.inc"
