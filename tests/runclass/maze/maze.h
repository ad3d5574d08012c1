// Objects that point to each other in any pattern, and change at random.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

struct Room {
    virtual ~Room() = default;
    struct Sign {
        double x = 0;
        std::string text;
    } sign;
    Room* doors[2] = {};
    Room* aDoorWithANameSoLongThatItsPathsSoonGiveWayToNumbers = nullptr;
    std::unique_ptr<Room> closet;
    std::vector<short> steps;
    std::vector<Room*> tunnels;
    std::list<Sign> posters;
    std::map<std::string, std::vector<Room*>> maps;
    void* stranger = nullptr;

private:
    int secret_ = 0;
    friend class Maze;
};

struct Vault : Room {
    std::unordered_map<int, int> gold;
    std::set<int> codes;
};

class Maze {
public:
    explicit Maze(unsigned seed) {
        dice().seed(seed);
        rooms().assign(1, entrance = new Room);
        while (rooms().size() < 12) build();
    }

    Room* any() { return rooms()[roll(rooms().size())]; }

    void change() {
        Room* room = any();
        switch (roll(16)) {
        case 0: return build();
        case 1: room->secret_ = roll(2); break;
        case 2: room->sign.text.assign(roll(2) * 40, 'a'); break;
        case 3: room->sign.text.empty() || (room->sign.text.back() ^= 1); break;
        case 4: room->steps.push_back(1), room->steps.front() ^= 2; break;
        case 5: room->closet.reset(roll(2) ? new Room : nullptr); break;
        case 6: std::swap(room->doors[0], room->doors[1]); break;
        case 7: door(room) = any(); break;
        case 8: door(room) = roll(4) ? door(room) : nullptr; break;
        case 9: entrance = roll(6) ? entrance : rooms()[roll(2)]; break;
        case 10: room->tunnels.insert(room->tunnels.begin() + roll(room->tunnels.size() + 1), any()); break;
        case 11: roll(3) ? room->posters.push_front(room->sign) : room->posters.clear(); break;
        case 12: room->maps[std::string(roll(3) * 10, 'k')].push_back(any()); break;
        case 13: room->maps = any()->maps; break;
        case 14: hall.steps.resize(roll(9) ? roll(4) : 4097, roll(2)); break;
        default:
            if (auto* vault = dynamic_cast<Vault*>(room)) vault->gold[roll(2)] += 1, vault->codes.insert(roll(9));
        }
    }

    Room* entrance;
    Room* exit = nullptr;
    Room hall;

private:
    // The list is static, so that the object reaches its rooms only through their doors.
    static std::vector<Room*>& rooms() {
        static std::vector<Room*> rooms;
        return rooms;
    }
    static std::minstd_rand& dice() {
        static std::minstd_rand dice;
        return dice;
    }
    static unsigned roll(size_t sides) { return dice()() % sides; }

    Room*& door(Room* room) {
        unsigned which = roll(3);
        return which < 2 ? room->doors[which] : room->aDoorWithANameSoLongThatItsPathsSoonGiveWayToNumbers;
    }
    void build() {
        Room *room = roll(4) ? new Room : new Vault, *&way = door(any());
        door(room) = way, way = room;
        rooms().push_back(room);
    }
};

/// An object with a shared pointer cannot be watched for changes, so every snapshot lists all of it.
struct Unwatched : Maze {
    explicit Unwatched(unsigned seed) : Maze(seed) {}
    std::shared_ptr<Room> unwatched;
};
