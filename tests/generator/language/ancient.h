// C++98, some of which C++17 refuses.
#ifndef ANCIENT_H
#define ANCIENT_H

#include <memory>

class Ancient {
public:
    enum { limit = 3 };
    static const int size = 4;
    Ancient() throw() : owned(new int(5)) {}
    int get(register int more = 0) const throw(int) { return *owned + more; }
    std::auto_ptr<int> owned;
protected:
    Ancient(const Ancient&);
    Ancient& operator=(const Ancient&);
};

#endif
