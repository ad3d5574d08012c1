# PATH=PREFIX/bin:$PATH PKG_CONFIG_PATH=PREFIX/lib/pkgconfig make
CXXFLAGS ?= -O2 -Wall -Wextra
override CXXFLAGS += -std=c++17
export CXX

words: main.o classInit.o bstree.o
	$(CXX) $(LDFLAGS) $^ $(shell pkg-config --libs metart) -o $@

main.o: override CPPFLAGS += $(shell pkg-config --cflags metart)
bstree.o: bstree.h

# metagen gets the flags that compile its output. It leaves an unchanged file alone, so `touch`
# tells make that the work is done. classInit.d lists every header that it read.
classInit.cpp: bstree.h bstree.o
	metagen bstree.h --library bstree.o $(CPPFLAGS) $(CXXFLAGS) --depfile classInit.d -o $@
	touch $@
-include classInit.d

.PHONY: clean
clean:
	$(RM) words *.o classInit.cpp classInit.d
