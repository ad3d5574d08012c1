add_executable(app main.cpp)
metart_reflect(app HEADERS square.h LIBRARIES shapes)
