// A subclass, a callback and an exception, from C.
#include <metart_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static metart_text text(const char* string) { return (metart_text){string, strlen(string)}; }

static void say(metart_error* error) {
    const metart_text message = metart_error_describe(error).message;
    printf("%.*s\n", (int)message.size, message.data);
    metart_error_free(error);
}

static void check(metart_error* error) {
    if (!error) return;
    say(error);
    exit(1);
}

static metart_error* call(const char* name, const metart_arg* args, size_t count, metart_value* out) {
    metart_method function;
    check(metart_get_function(text(name), &function));
    return metart_invoke(function, NULL, args, count, out, NULL);
}

static void print(void* context, metart_text piece) { printf("%s %.*s\n", (const char*)context, (int)piece.size, piece.data); }

static void show(const char* label, metart_value* value) {
    check(metart_print(&value->arg, (metart_sink){print, (void*)label}));
    check(metart_value_drop(value));
}

static metart_error* name(void* context, metart_invocation* invocation) {
    const metart_arg result = metart_string(text(context));
    return metart_invocation_return(invocation, &result);
}

static metart_error* visit(void* context, metart_invocation* invocation) {
    (void)context;
    ++*(int*)invocation->state;
    return metart_invocation_call_base(invocation);
}

static metart_error* halve(void* context, metart_invocation* invocation) {
    int number;
    metart_error* error = metart_read_number(&invocation->args[0], context, &number);
    if (error) return error;
    if (number % 2) return metart_error_new(text("it is odd"));
    const metart_arg result = metart_integer(number / 2);
    return metart_invocation_return(invocation, &result);
}

static void ended(void* visits) { printf("ended after %d visits\n", *(int*)visits); }

int main(int argc, char** argv) {
    metart_module module;
    metart_type visitor, integer;
    metart_closure *naming, *visiting, *halving;
    const metart_subclass* subclass;
    metart_value object, result;
    int visits = 0;
    check(metart_load(text(argv[argc - 1]), (metart_requirement){0}, &module));
    check(metart_get_class(text("garden::Visitor"), &visitor));
    check(metart_get_type(text("int"), &integer));

    check(metart_closure_new((metart_handler){.call = name, .context = "from C"}, &naming));
    check(metart_closure_new((metart_handler){.call = visit, .arity = 1}, &visiting));
    const metart_override overrides[] = {{text("name"), naming}, {text("visit"), visiting}};
    check(metart_derive(visitor, overrides, 2, &subclass));
    metart_closure_free(naming);
    metart_closure_free(visiting);
    check(metart_subclass_create(subclass, NULL, 0, (metart_state){&visits, ended}, &object));
    check(call("garden::tour", &object.arg, 1, &result));
    show("tour", &result);
    check(metart_value_drop(&object));

    check(metart_closure_new((metart_handler){.call = halve, .context = (void*)integer, .arity = 1}, &halving));
    metart_arg args[] = {metart_closure_arg(halving), metart_integer(10)};
    check(call("garden::apply", args, 2, &result));
    show("half", &result);
    args[1] = metart_integer(3);
    say(call("garden::applyPointer", args, 2, &result));
    metart_closure_free(halving);

    metart_error* error = call("garden::prune", NULL, 0, &result);
    result = (metart_value){.arg = metart_error_thrown(error)};
    show("thrown", &result);
    metart_error_free(error);
    return 0;
}
