add_library(dial OBJECT dial.cpp)
metart_reflect(shared_meta HEADERS dial.h LIBRARIES dial)
