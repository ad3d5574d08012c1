// The C ABI of metart and ustream. cbindgen writes this file from the Rust source.
//
// A function that returns `metart_error*` returns null on success, and only then writes its `out`,
// which may not overlap its other arguments.
// Handles to types, methods, fields and modules last as long as the process.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined __linux__ || !defined __LP64__ || !(defined __x86_64__ || defined __AARCH64EL__)
#error "metart supports 64-bit Linux on x86-64 and little-endian AArch64"
#endif

#include "metart/push_macros.inc"

#define METART_ALIGNED(n) __attribute__((aligned(n)))

typedef const struct metart_type_handle *metart_type;
typedef const struct metart_method_handle *metart_method;
typedef const struct metart_field_handle *metart_field;
typedef const struct metart_module_handle *metart_module;

// Generated code. It may throw, so only C++ may call it.
typedef void (*metart_thunk)(const void *target, void *self, void *const *argv, void *result);

// A handler with this `arity` takes whatever arguments there are.
#define METART_ANY_ARITY 65535

// A call with more parameters always takes the general path.
#define METART_MAX_CACHED_PARAMETERS 16

typedef enum metart_error_kind {
    // No class, member or function has that name.
    METART_NOT_FOUND,
    // The arguments or the object have the wrong type, or fit more than one overload.
    METART_MISMATCH,
    // A value does not fit the type that it is meant for.
    METART_RANGE,
    // An index or a key that a container does not have.
    METART_INDEX,
    // A write to something const.
    METART_CONST,
    METART_NULL,
    // Described, but not possible: a deleted method, an abstract class.
    METART_UNAVAILABLE,
    // The library threw.
    METART_EXCEPTION,
    METART_MODULE,
    METART_OUT_OF_MEMORY,
    // An object that would not come back right, and so is not saved.
    METART_REFUSED,
    // A stream that is not what was written.
    METART_DAMAGED,
    // A stream that stops before its end.
    METART_TRUNCATED,
    // A file, pipe or stream failed.
    METART_IO,
    METART_OTHER,
    // A callback failed in its own language.
    METART_CALLBACK,
    // No answer came in time. What was asked for may or may not have happened.
    METART_TIMEOUT,
    // A server or a broker cannot be reached, or has lost the objects.
    METART_DISCONNECTED,
    // A server does not allow it, or a broker does not accept the credentials.
    METART_DENIED,
    // A replica no longer equals the others, and has stopped.
    METART_DIVERGED,
    // Another replica has broken the lock of one that was idle for too long.
    METART_LOCK_LOST,
} metart_error_kind;

typedef enum metart_passing {
    METART_BY_VALUE,
    METART_BY_REFERENCE,
    METART_BY_CONST_REFERENCE,
    METART_BY_RVALUE_REFERENCE,
} metart_passing;

typedef enum metart_access {
    METART_PUBLIC,
    METART_PROTECTED,
    METART_PRIVATE,
} metart_access;

typedef enum metart_type_kind {
    METART_VOID_TYPE,
    METART_SCALAR_TYPE,
    METART_ENUM_TYPE,
    METART_POINTER_TYPE,
    METART_REFERENCE_TYPE,
    METART_ARRAY_TYPE,
    METART_CLASS_TYPE,
    // A class of the standard library.
    METART_STANDARD_TYPE,
    METART_OTHER_TYPE,
} metart_type_kind;

// How a `metart_arg` holds its value.
typedef enum metart_form {
    METART_VOID,
    // A number or an enum, whose bytes begin the payload.
    METART_IMMEDIATE,
    // A pointer to the type. The payload's first word is its value.
    METART_POINTER,
    METART_NULLPTR,
    // An object. The payload's first word is its address.
    METART_LVALUE,
    // The same, and it may be moved from. If it is owned, the second word may point to its
    // `metart_value`'s `holding`, which lets a callee take it over.
    METART_RVALUE,
    // The address and the size of some bytes.
    METART_TEXT,
    // The same, with a NUL after them.
    METART_TERMINATED_TEXT,
    // The address and the number of further arguments.
    METART_LIST,
} metart_form;

// What becomes of a `metart_value`'s object when it is dropped.
typedef enum metart_holding {
    METART_BORROWED,
    METART_ON_HEAP,
    METART_IN_PLACE,
} metart_holding;

// How a cached call turns one argument into its parameter.
typedef struct metart_conversion metart_conversion;

// The general path into a function: it checks the type of each value that it is given.
typedef struct metart_callee metart_callee;

// An argument for a `std::function` or a function pointer. One thread at a time may pass it.
typedef struct metart_closure metart_closure;

// A failure. A function that returns one returns null on success. See `metart_error_free`.
typedef struct metart_error metart_error;

// It lasts as long as the process.
typedef struct metart_subclass metart_subclass;

// Bytes with no NUL after them. Those that describe a module last as long as the process.
typedef struct metart_text {
    const char *data;
    size_t size;
} metart_text;

// The parts of an error, which last until it is freed.
typedef struct metart_error_info {
    enum metart_error_kind kind;
    struct metart_text message;
    // Both are empty unless the library threw.
    struct metart_text exception_type;
    struct metart_text exception_what;
} metart_error_info;

// All of an argument that takes part in the choice of an overload.
typedef struct metart_shape {
    metart_type type_;
    // A `metart_form`.
    uint8_t form;
    bool is_const;
    // It has no C++ type of its own, and takes one that holds its value.
    bool is_literal;
    // A handle will delete the object.
    bool is_owned;
} metart_shape;

// A borrowed value. Where a function takes a pointer to one, null means no value.
typedef struct METART_ALIGNED(16) metart_arg {
    size_t payload[2];
    struct metart_shape shape;
} metart_arg;

// A result. If either of its last members is set, pass it to `metart_value_drop` once.
typedef struct metart_value {
    struct metart_arg arg;
    // A `metart_holding`.
    uint8_t holding;
    void *temporaries;
} metart_value;

// One argument of a cached call.
typedef struct metart_cached_arg {
    metart_shape shape;
    // Null if the parameter takes the argument's own storage.
    struct metart_conversion *conversion;
    // The index of its parameter.
    size_t parameter;
    // In a direct call, a C++ number can be passed as it is.
    bool passes_number;
    // In a direct call, the first word of the payload can be passed as it is.
    bool passes_word;
} metart_cached_arg;

// A thunk, and its first argument.
typedef struct metart_cached_thunk {
    metart_thunk thunk;
    const void *target;
} metart_cached_thunk;

// How C++ allocates and deletes a result that is returned by value.
typedef struct metart_cached_object {
    // For the global `operator new`. Zero for any other result.
    size_t size;
    // Its thunk is null if the destructor is trivial.
    struct metart_cached_thunk destroy;
    // `destroy` frees the memory too.
    bool destroy_frees;
    // The memory of the last result that was deleted, which the next one reuses.
    void *spare;
    // The one `pthread_t` that may use `spare`, so that it needs no lock. Zero for none.
    size_t spare_thread;
} metart_cached_object;

// A resolved call. It lasts as long as the process.
typedef struct metart_cached_call {
    // The handle and the name of its overload set, by which C++ recognises it.
    const void *method;
    const uint8_t *name;
    size_t name_size;
    metart_shape receiver;
    // After a call, `metart_deferred_error` has to be asked unless this word is zero.
    const size_t *pending_errors;
    // From the receiver's address to `this`.
    size_t this_offset;
    // The pointer to the member function, if `is_direct`.
    size_t member[2];
    // C++ may call `member` itself: each parameter and the result fit one register.
    bool is_direct;
    // The result is a `float` or a `double`.
    bool returns_real;
    // Some parameter takes its default argument.
    bool has_defaults;
    // `argv` is the arguments' own storage, in their order.
    bool needs_no_conversion;
    // The result may point into a converted argument, so it must be read before those are gone.
    bool result_may_borrow;
    // The thunk constructs an object, rather than writing a payload.
    bool makes_object;
    metart_shape result;
    // How many bytes of a payload the thunk writes.
    size_t result_size;
    const struct metart_cached_arg *args;
    size_t arg_count;
    struct metart_cached_thunk entry;
    struct metart_callee *callee;
    struct metart_cached_object object;
    // An `argv` in which only the default arguments are set.
    void *defaults[METART_MAX_CACHED_PARAMETERS];
} metart_cached_call;

// Stack storage for one converted argument: a number, a pointer, a string, or a pointer followed
// by a short text.
typedef struct METART_ALIGNED(16) metart_converted_arg {
    size_t words[7];
    // The type of the string in `words`, if it needs its destructor. Null otherwise.
    metart_type string;
} metart_converted_arg;

// A parameter or a result, as `metart_bind` takes it.
typedef struct metart_parameter {
    metart_type type_;
    enum metart_passing passing;
} metart_parameter;

// One overload, ready for `metart_call_bound`.
typedef struct metart_binding {
    // If so, C++ may call `target` itself, on the object's address plus `self_offset`.
    bool is_member_pointer;
    // If so, C++ may call `target[0]` itself.
    bool is_function_pointer;
    size_t target[2];
    size_t self_offset;
    // After such a call, `metart_deferred_error` has to be asked unless this word is zero.
    const size_t *pending_errors;
    size_t opaque[10];
} metart_binding;

// One call from the library. It and its arguments last until the handler returns.
typedef struct metart_invocation {
    const struct metart_arg *args;
    size_t count;
    // In an override: the object, and its `metart_state`'s value.
    struct metart_arg self_;
    void *state;
    struct metart_text name;
    struct metart_text signature;
    bool returns_pointer;
    const void *opaque;
} metart_invocation;

// A C function that the library can call, on any of its threads.
typedef struct metart_handler {
    // It may not throw. An error that it returns is taken over, and goes back to the outer call.
    struct metart_error *(*call)(void *context, struct metart_invocation *call);
    void *context;
    // Null, or what runs once nothing can make a call any more.
    void (*release)(void *context);
    // How many arguments it takes: all, or all but each `void*`.
    size_t arity;
    // Null, or a type for each argument, by which an override picks its overloads. A null one fits any.
    const metart_type *params;
} metart_handler;

// `method` is a name, or one overload as in `Visit(const Text&)`.
typedef struct metart_override {
    struct metart_text method;
    const struct metart_closure *closure;
} metart_override;

// What an object of a subclass carries. `release` may be null, and runs once the object has ended.
typedef struct metart_state {
    void *value;
    void (*release)(void *value);
} metart_state;

// Where something is declared, and its doc comment.
typedef struct metart_source {
    struct metart_text file;
    uint32_t line;
    struct metart_text doc;
} metart_source;

// A number or an enum that a caller may copy by itself, in an object of exactly `owner`.
typedef struct metart_plain_field {
    // Null for any other field.
    metart_type owner;
    metart_type type_;
    size_t offset;
    size_t size;
    bool is_const;
} metart_plain_field;

typedef struct metart_field_info {
    struct metart_text name;
    metart_type type_;
    enum metart_access access;
    bool is_const;
    bool is_static;
    // In a complete object of the class that was asked.
    size_t offset;
    // Zero unless it is a bit-field.
    uint32_t bits;
    struct metart_source source;
    struct metart_plain_field plain;
} metart_field_info;

typedef struct metart_parameter_info {
    struct metart_text name;
    metart_type type_;
    // As the header writes it. Empty if there is none.
    struct metart_text default_value;
} metart_parameter_info;

typedef struct metart_enumerator_info {
    struct metart_arg value;
    struct metart_text name;
    struct metart_text doc;
} metart_enumerator_info;

typedef struct metart_base_info {
    metart_type type_;
    enum metart_access access;
    bool is_virtual;
    // In a complete object.
    size_t offset;
} metart_base_info;

typedef struct metart_method_info {
    struct metart_text name;
    struct metart_text signature;
    // The class that was asked for it. Null for a free function.
    metart_type scope;
    metart_type result;
    enum metart_access access;
    bool is_constructor;
    bool needs_object;
    bool is_const;
    bool is_virtual;
    bool is_pure;
    // Some overload can be called.
    bool is_callable;
    size_t overload_count;
    struct metart_source source;
} metart_method_info;

// What a client asks of a module. Zeros ask nothing.
typedef struct metart_requirement {
    // The same major version, and this minor version or a later one.
    bool has_version;
    uint32_t major;
    uint32_t minor;
    bool has_signature;
    uint64_t signature;
} metart_requirement;

typedef struct metart_module_info {
    struct metart_text name;
    struct metart_text path;
    uint32_t major;
    uint32_t minor;
    // A hash of its layouts and its functions' types.
    uint64_t signature;
} metart_module_info;

// Receives text that lasts only for the call of `write`. `write` may not throw.
typedef struct metart_sink {
    void (*write)(void *context, struct metart_text text);
    void *context;
} metart_sink;

// Constructs a value at `place` from the one at `from`, or else returns an error. It may not throw.
typedef struct metart_error *(*ustream_convert)(void *context, const void *from, void *place);

// Storage for a stream that is being read. It may be moved as bytes, and with `opaque[0]` zero it holds
// none. See `ustream_reader_drop`.
typedef struct ustream_reader {
    size_t opaque[20];
} ustream_reader;

// Where a stream comes from.
typedef struct ustream_input {
    void *context;
    // Returns how many bytes it gave, which is 0 at the end, or a negated `errno`. It may not throw.
    ptrdiff_t (*read)(void *context, uint8_t *bytes, size_t size);
} ustream_input;

// Where a stream goes. Each function returns 0 or an `errno`, and may not throw.
typedef struct ustream_output {
    void *context;
    int32_t (*append)(void *context, struct metart_text bytes);
    // May be null.
    int32_t (*flush)(void *context);
} ustream_output;

// Storage for a stream that is being written. It may be moved as bytes, and with `opaque[0]` zero it
// holds none. See `ustream_writer_drop`.
typedef struct ustream_writer {
    size_t opaque[20];
} ustream_writer;

// An array of bytes, and its spare capacity.
typedef struct ustream_bytes {
    uint8_t *data;
    size_t size;
    size_t capacity;
} ustream_bytes;

// A growing array of bytes that a stream is written straight into. No function may be null, or throw.
typedef struct ustream_memory {
    // Describes it, with `more` spare bytes or more, which can be written until the next call. It
    // moves only if it lacks those. Returns false if there is no memory for it.
    bool (*window)(void *context, size_t more, struct ustream_bytes *out);
    // Sets its size, once the first `size` bytes of the last window are written.
    void (*set_size)(void *context, size_t size);
    // How many bytes it can hold without moving.
    size_t (*capacity)(void *context);
} ustream_memory;

typedef struct metart_type_info {
    struct metart_text name;
    enum metart_type_kind kind;
    size_t size;
    size_t align;
    // What a pointer or a reference leads to, an array's element, or an enum's underlying type.
    metart_type target;
    bool is_target_const;
    bool is_abstract;
    bool is_polymorphic;
    struct metart_source source;
    metart_module module;
} metart_type_info;

// A `std::vector` that begins with the addresses of its first element and of its end.
typedef struct metart_vector_info {
    metart_type type_;
    metart_type element;
    size_t element_size;
} metart_vector_info;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// `error` may not be null.
struct metart_error_info metart_error_describe(const struct metart_error *error);

void metart_error_free(struct metart_error *error);

// Calls the overload that the arguments select. `self_` is null for a static or free function or a
// constructor. `cached` is for `metart.h`: C passes null.
struct metart_error *metart_invoke(metart_method method,
                                   const struct metart_arg *self_,
                                   const struct metart_arg *args,
                                   size_t count,
                                   struct metart_value *out,
                                   const struct metart_cached_call **cached);

// Like `metart_invoke`, on the method of this name in the object that `self_` is or points to.
struct metart_error *metart_call(const struct metart_arg *self_,
                                 struct metart_text name,
                                 const struct metart_arg *args,
                                 size_t count,
                                 struct metart_value *out,
                                 const struct metart_cached_call **cached);

// A new object on the heap. `cached` is as for `metart_invoke`.
struct metart_error *metart_create(metart_type type_,
                                   const struct metart_arg *args,
                                   size_t count,
                                   struct metart_value *out,
                                   const struct metart_cached_call **cached);

// A new object in the caller's `size` bytes. Dropping the value runs only its destructor.
struct metart_error *metart_create_in(metart_type type_,
                                      void *storage,
                                      size_t size,
                                      const struct metart_arg *args,
                                      size_t count,
                                      struct metart_value *out);

// The address of the parameter for one argument of a cached call, or null if the runtime has to make
// the call. `storage` is the argument's address or, if it is not an object, that of its payload.
void *metart_convert(const struct metart_conversion *conversion, void *storage, struct metart_converted_arg *out);

// Destroys the string that `metart_convert` has made.
void metart_converted_arg_clear(struct metart_converted_arg *converted);

// Calls the set's one overload with no check. `argv[i]` points to a value of the parameter's type
// less its reference. The result is constructed in `result`, and a reference is stored as a pointer.
struct metart_error *metart_invoke_raw(metart_method method, void *self_, void *const *argv, void *result);

// Finds the overload that has exactly these types.
struct metart_error *metart_bind(metart_method method,
                                 struct metart_parameter result,
                                 const struct metart_parameter *params,
                                 size_t count,
                                 struct metart_binding *out);

// Like `metart_invoke_raw`, on what `metart_bind` found.
struct metart_error *metart_call_bound(const struct metart_binding *binding,
                                       void *self_,
                                       void *const *argv,
                                       void *result);

// Takes over the handler's context, even if it fails.
struct metart_error *metart_closure_new(struct metart_handler handler, struct metart_closure **out);

// A closure for a static or free function of a module.
struct metart_error *metart_closure_of(metart_method function, struct metart_closure **out);

// It borrows the closure, which may not be null.
struct metart_arg metart_closure_arg(const struct metart_closure *closure);

// A `std::function` or a subclass that has the closure goes on working. A function pointer gives errors.
void metart_closure_free(struct metart_closure *closure);

// Like `metart_closure_free`, but a closure that has become a function pointer lasts as long as the process.
void metart_closure_abandon(struct metart_closure *closure);

// Gives the call its result, converted as by an assignment. A `void` function needs none.
struct metart_error *metart_invocation_return(const struct metart_invocation *call, const struct metart_arg *result);

// Runs the method that is overridden on the same arguments, and gives the call its result.
struct metart_error *metart_invocation_call_base(const struct metart_invocation *call);

// A class that derives from `base`. It is an error if a pure method is left out.
struct metart_error *metart_derive(metart_type base,
                                   const struct metart_override *overrides,
                                   size_t count,
                                   const struct metart_subclass **out);

// A new object on the heap, by a constructor of the base. It takes over `state`, even if it fails.
struct metart_error *metart_subclass_create(const struct metart_subclass *subclass,
                                            const struct metart_arg *args,
                                            size_t count,
                                            struct metart_state state,
                                            struct metart_value *out);

// The value of the `metart_state` of the object that `object` is or points to. Null if it has none.
struct metart_error *metart_object_state(const struct metart_arg *object, void **out);

// Runs `thunk` with null arguments, and gives what it throws as an error.
struct metart_error *metart_catch(metart_thunk thunk);

// For `metart.h`, after a call that it has made itself: the error of a callback that could not throw.
struct metart_error *metart_deferred_error(void);

// The object that the library threw, as the nearest type that a module describes. It lasts until the
// error is freed, and is void if there is none. `error` may not be null.
struct metart_arg metart_error_thrown(const struct metart_error *error);

// The one word of the `std::exception_ptr` that the error holds, or null. `error` may not be null.
void *metart_error_exception(const struct metart_error *error);

// For `metart.h`: like `metart_catch`, for a callback's exception that the outer call throws as itself.
struct metart_error *metart_catch_own(metart_thunk thunk);

// Whether `metart_catch_own` made it. `error` may not be null.
bool metart_error_is_own(const struct metart_error *error);

// An error of the kind `METART_CALLBACK`, for a handler to return.
struct metart_error *metart_error_new(struct metart_text message);

// Says what gets a callback's error that no call can deliver, in place of the standard error. It runs on
// the callback's thread, and only borrows the error. Null changes nothing.
void metart_set_error_reporter(void (*reporter)(const struct metart_error *error));

// A braced list. Its items are borrowed.
struct metart_error *metart_list(const struct metart_arg *items, size_t count, struct metart_arg *out);

// The object at `address`, as the nearest class that a module describes. If its static `type_` is
// null, it must be polymorphic, and `out` has a null type if no module knows any of its bases.
struct metart_error *metart_borrow(metart_type type_, void *address, bool is_const, struct metart_arg *out);

// Destroys what it owns, and leaves it empty.
struct metart_error *metart_value_drop(struct metart_value *value);

// Gives its object up, to the caller or to a library that will delete it.
struct metart_error *metart_value_release(struct metart_value *value);

// Writes the value as the number or enum `type_`, if nothing is lost.
struct metart_error *metart_read_number(const struct metart_arg *value, metart_type type_, void *out);

struct metart_error *metart_field_describe(metart_field field, struct metart_field_info *out);

// The field of this name in the object that `object` is or points to.
struct metart_error *metart_object_field(const struct metart_arg *object, struct metart_text name, metart_field *out);

// The value of a number, an enum or a pointer. Any other field, in place. A static one ignores
// `object`, which may then be null.
struct metart_error *metart_field_get(metart_field field, const struct metart_arg *object, struct metart_arg *out);

// The field itself, in place.
struct metart_error *metart_field_place(metart_field field, const struct metart_arg *object, struct metart_arg *out);

struct metart_error *metart_field_set(metart_field field,
                                      const struct metart_arg *object,
                                      const struct metart_arg *value);

// Each overload, as a set of its own.
struct metart_error *metart_method_overloads(metart_method method, metart_method *out, size_t *count);

// Those of its first overload.
struct metart_error *metart_method_parameters(metart_method method, struct metart_parameter_info *out, size_t *count);

// This and every other list: fills `out` as far as `*count` allows, and sets `*count` to the total.
struct metart_error *metart_modules(metart_module *out, size_t *count);

// The classes of one module, or of all if it is null.
struct metart_error *metart_classes(metart_module module, metart_type *out, size_t *count);

struct metart_error *metart_enums(metart_type *out, size_t *count);

// One for each overload of each free function.
struct metart_error *metart_functions(metart_method *out, size_t *count);

struct metart_error *metart_variables(metart_field *out, size_t *count);

// A type that is no enum has none.
struct metart_error *metart_type_enumerators(metart_type type_, struct metart_enumerator_info *out, size_t *count);

// Its direct bases.
struct metart_error *metart_class_bases(metart_type type_, struct metart_base_info *out, size_t *count);

// The fields that it declares, or its static data members.
struct metart_error *metart_class_fields(metart_type type_, bool statics, metart_field *out, size_t *count);

// One for each overload that it declares.
struct metart_error *metart_class_methods(metart_type type_, metart_method *out, size_t *count);

// The elements of a container. Those of a map are pairs.
struct metart_error *metart_elements(const struct metart_arg *value, struct metart_arg *out, size_t *count);

// Describes its first overload.
struct metart_error *metart_method_describe(metart_method method, struct metart_method_info *out);

// Fails, with the reason, unless some overload can be called.
struct metart_error *metart_method_check_callable(metart_method method);

// Every module defines this too, so a reference to it keeps a library of meta objects linked.
void metart_module_anchor(void);

struct metart_error *metart_load(struct metart_text path, struct metart_requirement requirement, metart_module *out);

struct metart_error *metart_module_require(metart_module module, struct metart_requirement requirement);

struct metart_error *metart_module_describe(metart_module module, struct metart_module_info *out);

// It loads the class's module from `METART_PATH` if need be.
struct metart_error *metart_get_class(struct metart_text name, metart_type *out);

// Any type: `b2BodyType`, `unsigned`, `const char*`.
struct metart_error *metart_get_type(struct metart_text name, metart_type *out);

// Like `metart_get_type`, but an unknown name gives a null type.
struct metart_error *metart_find_type(struct metart_text name, metart_type *out);

// By what `typeid(T).name()` gives. An unknown name gives a null type.
struct metart_error *metart_find_mangled(struct metart_text name, metart_type *out);

// The error for a static type that `metart_find_mangled` does not know.
struct metart_error *metart_undescribed(struct metart_text mangled);

struct metart_error *metart_get_function(struct metart_text name, metart_method *out);

struct metart_error *metart_get_variable(struct metart_text name, metart_field *out);

struct metart_error *metart_get_enumerator(struct metart_text name, struct metart_arg *out);

// A deep copy, of the object's dynamic class.
struct metart_error *ustream_clone(const struct metart_arg *value, struct metart_value *out);

struct metart_error *ustream_equal(const struct metart_arg *left, const struct metart_arg *right, bool *out);

// Sends three texts for each difference: its path, and the left and right values. An absent value
// is empty.
struct metart_error *ustream_diff(const struct metart_arg *left,
                                  const struct metart_arg *right,
                                  struct metart_sink sink);

// Stores each `type_` as the `stand_in` that `save` makes of it, from which `load` makes it again.
// `context` must last as long as the process, and serve any thread.
struct metart_error *ustream_register_codec(metart_type type_,
                                            metart_type stand_in,
                                            ustream_convert save,
                                            ustream_convert load,
                                            void *context);

// Reads `bytes` in place, so they must outlive the reader. With `is_one_graph`, a read fails unless
// they are exactly one graph and an intact end.
struct metart_error *ustream_reader_of_bytes(struct metart_text bytes, bool is_one_graph, struct ustream_reader *out);

// It takes no byte past the stream's end.
struct metart_error *ustream_reader_new(struct ustream_input input, struct ustream_reader *out);

struct metart_error *ustream_reader_open(struct metart_text file, struct ustream_reader *out);

// Loads the next graph, whatever its root.
struct metart_error *ustream_read(struct ustream_reader *reader, struct metart_value *out);

// Loads the next graph, whose root must be a `type_` or derive from it. The caller deletes it.
struct metart_error *ustream_read_as(struct ustream_reader *reader, metart_type type_, void **out);

// Loads the next graph in place. If that fails, the target stays as it was.
struct metart_error *ustream_read_into(struct ustream_reader *reader, const struct metart_arg *target);

// Whether the stream's intact end comes next. A stream that just stops is an error.
struct metart_error *ustream_at_end(struct ustream_reader *reader, bool *out);

// Sends the name of each field that the graphs so far have dropped, or else of each that they have
// given a default value.
struct metart_error *ustream_changes(struct ustream_reader *reader, bool dropped, struct metart_sink sink);

void ustream_reader_drop(struct ustream_reader *reader);

struct metart_error *ustream_writer_new(const struct ustream_output *output,
                                        bool is_compressed,
                                        struct ustream_writer *out);

// Appends to the memory that `context` stands for. `functions` must outlive the writer.
struct metart_error *ustream_writer_of_memory(void *context,
                                              const struct ustream_memory *functions,
                                              bool is_compressed,
                                              struct ustream_writer *out);

// Writes beside `file`, and replaces it on closing.
struct metart_error *ustream_writer_create(struct metart_text file, bool is_compressed, struct ustream_writer *out);

// Writes one graph, from the `type_` at `object`. After a refusal, the stream goes on.
struct metart_error *ustream_write(struct ustream_writer *writer, metart_type type_, const void *object);

// The same, from the object that a value is or points to.
struct metart_error *ustream_write_value(struct ustream_writer *writer, const struct metart_arg *value);

struct metart_error *ustream_flush(struct ustream_writer *writer);

// Ends the stream, and reports any failure to write it.
struct metart_error *ustream_close(struct ustream_writer *writer);

// A stream that was not closed reads as cut short, and a file keeps its earlier contents.
void ustream_writer_drop(struct ustream_writer *writer);

struct metart_error *metart_type_describe(metart_type type_, struct metart_type_info *out);

struct metart_error *metart_type_pointer(metart_type target, bool is_const, metart_type *out);

// Whether `type_` is `base` or derives from it.
struct metart_error *metart_type_is_a(metart_type type_, metart_type base, bool *out);

// Its constructors, as one overload set.
struct metart_error *metart_class_constructors(metart_type type_, metart_method *out);

// An overload set, which may be inherited. `Base::name` does not dispatch on the object.
struct metart_error *metart_class_method(metart_type type_, struct metart_text name, metart_method *out);

// A field or a static data member, which may be inherited. `Base::name` reaches a shadowed one.
struct metart_error *metart_class_field(metart_type type_, struct metart_text name, metart_field *out);

// An integer that takes the type of a C++ literal, or of the parameter that holds it.
struct metart_arg metart_integer(int64_t value);

// A `double` that may round to a `float`.
struct metart_arg metart_real(double value);

struct metart_arg metart_bool(bool value);

struct metart_arg metart_nullptr(void);

// Bytes that act as a string literal. They are borrowed.
struct metart_arg metart_string(struct metart_text text);

// The bytes of a string of any kind. A wide one comes as UTF-8.
struct metart_error *metart_read_text(const struct metart_arg *value, struct metart_sink sink);

// The value as a pointer to `target`, also by a cast up, down or across.
struct metart_error *metart_read_pointer(const struct metart_arg *value, metart_type target, bool is_const, void **out);

// Whether it is a null pointer, raw or smart, or no value at all.
struct metart_error *metart_is_null(const struct metart_arg *value, bool *out);

// The object that it is or points to: as a `target` or, if that is null, as its dynamic class.
struct metart_error *metart_cast(const struct metart_arg *value, metart_type target, struct metart_arg *out);

// A new object, by the copy constructor or, if `value` is an rvalue, the move constructor.
struct metart_error *metart_copy(const struct metart_arg *value, struct metart_value *out);

struct metart_error *metart_assign(const struct metart_arg *target, const struct metart_arg *value);

// The value as readable text, within bounds.
struct metart_error *metart_print(const struct metart_arg *value, struct metart_sink sink);

// The number of elements in an array, a string or a standard container.
struct metart_error *metart_size(const struct metart_arg *value, size_t *out);

// What a caller needs to index such a vector by itself, which lasts as long as the process. Null
// for any other type.
const struct metart_vector_info *metart_vector_describe(metart_type type_);

// A map's value for a key, or any other container's element at an index.
struct metart_error *metart_at(const struct metart_arg *value, const struct metart_arg *key, struct metart_arg *out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#include "metart/pop_macros.inc"
