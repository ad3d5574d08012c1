// Makes one call into Bullet: directly or, with -DWITH_METART, through the module that it is given.
#ifdef WITH_METART
#include <metart.h>

int main(int, char** argv) {
    metart::load(argv[1]);
    return metart::getClass("btSphereShape").create(2.0f).call("getRadius").as<float>() != 2;
}
#else
#include <btBulletDynamicsCommon.h>

int main() { return btSphereShape(2).getRadius() != 2; }
#endif
