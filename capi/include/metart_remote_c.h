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

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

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

// Its whole graph, as a stream.
metart_error *metart_proxy_dump(const struct metart_proxy *object, metart_sink sink);

// Its fields, for a person.
metart_error *metart_proxy_print(const struct metart_proxy *object, metart_sink sink);

// Of its dynamic class.
metart_error *metart_proxy_type_name(const struct metart_proxy *object, metart_sink sink);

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
