// The C ABI from C: creates a zoo::Square, calls it, and meets an error.
#include <metart_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static metart_text text(const char *string) { return (metart_text){string, strlen(string)}; }

static void print(metart_error *error) {
    metart_error_info info = metart_error_describe(error);
    printf("%.*s\n", (int)info.message.size, info.message.data);
    metart_error_free(error);
}

static void check(metart_error *error) {
    if (!error) return;
    print(error);
    exit(1);
}

int main(int argc, char **argv) {
    metart_module module;
    metart_type square, real;
    metart_value object, result;
    metart_arg side = metart_integer(3);
    double area;
    check(metart_load(text(argv[argc - 1]), (metart_requirement){0}, &module));
    check(metart_get_class(text("zoo::Square"), &square));
    check(metart_get_type(text("double"), &real));
    check(metart_create(square, &side, 1, &object, NULL));
    check(metart_call(&object.arg, text("area"), NULL, 0, &result, NULL));
    check(metart_read_number(&result.arg, real, &area));
    printf("area %g\n", area);
    print(metart_call(&object.arg, text("area"), &side, 1, &result, NULL));
    print(metart_create(NULL, NULL, 0, &result, NULL));
    check(metart_value_drop(&object));
    return 0;
}
