#include "hidden.h"

Helper::Helper() {}
Helper::Helper(const Helper&) {}
Helper::~Helper() {}
int Helper::table = 1;
int Helper::compute() { return 2; }

Opaque* Opaque::make() { return new Opaque; }
Opaque::~Opaque() {}
int Opaque::value() const { return 3; }

Widget::Widget() {}
Widget::~Widget() {}
int Widget::size() const { return 4; }
