#include "bstree.h"

BSTree::BSTree() : root_(nullptr), count_(0) {}

BSTree::~BSTree() {
    std::vector<Node*> pending{root_};
    while (!pending.empty()) {
        Node* node = pending.back();
        pending.pop_back();
        if (!node) continue;
        pending.push_back(node->left);
        pending.push_back(node->right);
        delete node;
    }
}

bool BSTree::insert(const std::string& word) {
    Node* parent = nullptr;
    Node** link = &root_;
    while (*link) {
        parent = *link;
        if (word == parent->word) return false;
        link = word < parent->word ? &parent->left : &parent->right;
    }
    *link = new Node{word, parent, nullptr, nullptr};
    ++count_;
    return true;
}

int BSTree::insert(const std::vector<std::string>& words) {
    int added = 0;
    for (const std::string& word : words) added += insert(word);
    return added;
}

bool BSTree::contains(const std::string& word) const {
    const Node* node = root_;
    while (node && node->word != word) node = word < node->word ? node->left : node->right;
    return node != nullptr;
}

int BSTree::size() const { return count_; }

std::string BSTree::join(const std::string& separator) const {
    const auto leftmost = [](const Node* node) {
        while (node && node->left) node = node->left;
        return node;
    };
    const auto successor = [&](const Node* node) -> const Node* {
        if (node->right) return leftmost(node->right);
        while (node->parent && node == node->parent->right) node = node->parent;
        return node->parent;
    };

    std::string text;
    const Node* const first = leftmost(root_);
    for (const Node* node = first; node; node = successor(node)) {
        if (node != first) text += separator;
        text += node->word;
    }
    return text;
}
