// Calls a function on a server, through the C ABI.
#include <metart_remote_c.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static metart_text text(const char* string) { return (metart_text){string, strlen(string)}; }

static void check(metart_error* error) {
    if (!error) return;
    const metart_text message = metart_error_describe(error).message;
    fprintf(stderr, "%.*s\n", (int)message.size, message.data);
    exit(1);
}

int main(void) {
    metart_remote_connection* remote;
    metart_proxy *coordinates[2], *spot, *result;
    int numbers[] = {3, -4}, distance;
    check(metart_connect(text("depot.sock"), 180, &remote));
    for (int at = 0; at < 2; ++at) check(metart_proxy_new_number(text("int"), &numbers[at], &coordinates[at]));
    check(metart_remote_create(remote, text("depot::Spot"), coordinates, 2, &spot));
    check(metart_remote_call(remote, text("depot::distance"), &spot, 1, &result));
    check(metart_proxy_to_number(result, text("int"), &distance));
    printf("%d\n", distance);
    metart_remote_free(remote);
    return metart_proxy_get(NULL, text("x"), &result) == NULL;
}
