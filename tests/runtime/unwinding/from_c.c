static volatile int calls;

void call_from_c(void (*callback)(void)) {
    callback();
    ++calls;
}
