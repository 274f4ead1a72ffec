#include "harnesses/models/import/onnx/file/structure.h"

#include <queue>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace dxp::onnx {
namespace {

Names Reads(const FileNode& node) {
  Names names = node.inputs;
  for (const Body* body : Subgraphs(node)) {
    names.insert(names.end(), body->captures.begin(), body->captures.end());
  }
  std::erase(names, "");
  return names;
}

// Stops at the limit, so its own time is bounded however often the functions call each other.
void CountNodes(const File& file, const Body& body, int depth, int64_t& count) {
  if (depth > kMaxDepth) {
    throw BadFile("nests subgraphs or functions over {} deep, or has a function that calls itself",
                  kMaxDepth);
  }
  for (const FileNode& node : body.nodes) {
    if (++count > kMaxNodes) throw BadFile("has over {} nodes", kMaxNodes);
    for (const Body* inner : Subgraphs(node)) CountNodes(file, *inner, depth + 1, count);
    const auto called = file.functions.find(node.op);
    if (called != file.functions.end()) CountNodes(file, called->second, depth + 1, count);
  }
}

bool Loops(const Body* body) {
  return std::ranges::any_of(body->nodes, [](const FileNode& node) {
    return node.op == "Loop" || std::ranges::any_of(Subgraphs(node), Loops);
  });
}

}  // namespace

std::vector<const Body*> Subgraphs(const FileNode& node) {
  std::vector<const Body*> bodies;
  for (const auto& [name, attribute] : node.attributes.values) {
    if (const auto* body = std::get_if<std::shared_ptr<const Body>>(&attribute)) {
      bodies.push_back(body->get());
    }
  }
  return bodies;
}

// Keeps the file's order wherever that is valid, because layers are numbered by it.
void SortNodes(Body& body) {
  constexpr int kGiven = -1;
  const int count = static_cast<int>(body.nodes.size());
  std::unordered_map<std::string, int> makers;
  for (const auto& [name, literal] : body.initializers) makers[name] = kGiven;
  for (const Declaration& input : body.inputs) makers[input.name] = kGiven;
  for (int i = 0; i < count; ++i) {
    for (const std::string& name : body.nodes[i].outputs) {
      if (!name.empty() && !makers.emplace(name, i).second) {
        throw BadFile("makes the value '{}' twice", name);
      }
    }
  }

  std::set<std::string> captures;
  std::vector<std::vector<int>> readers(count);
  std::vector<int> waiting(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < count; ++i) {
    for (const std::string& name : Reads(body.nodes[i])) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) {
        captures.insert(name);
      } else if (maker->second != kGiven) {
        readers[maker->second].push_back(i);
        ++waiting[i];
      }
    }
    if (waiting[i] == 0) ready.push(i);
  }
  for (const Declaration& output : body.outputs) {
    if (!makers.contains(output.name)) captures.insert(output.name);
  }

  std::vector<FileNode> sorted;
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    sorted.push_back(std::move(body.nodes[next]));
    for (const int reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (int i = 0; i < count; ++i) {
    if (waiting[i] == 0) continue;
    throw BadFile("has a cycle: its {} node '{}' can never run", body.nodes[i].op,
                  body.nodes[i].name);
  }
  body.nodes = std::move(sorted);
  body.captures.assign(captures.begin(), captures.end());
}

void CheckStructure(const File& file) {
  if (!file.main.captures.empty()) {
    throw BadFile("uses the value '{}', which nothing makes", file.main.captures[0]);
  }
  int64_t count = 0;
  CountNodes(file, file.main, 0, count);
}

bool HasLoop(const File& file) {
  return Loops(&file.main) ||
         std::ranges::any_of(file.functions, [](const auto& one) { return Loops(&one.second); });
}

std::vector<const FileNode*> NeededNodes(const Body& body, const Names& wanted) {
  std::unordered_set<std::string> needed(wanted.begin(), wanted.end());
  std::vector<const FileNode*> nodes;
  for (const FileNode& node : std::views::reverse(body.nodes)) {
    const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    for (const std::string& name : Reads(node)) needed.insert(name);
    nodes.push_back(&node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

Names OutputNames(const Body& body) {
  Names names;
  for (const Declaration& output : body.outputs) names.push_back(output.name);
  return names;
}

const FileNode* Producer(const Body& body, const std::string& value) {
  const auto found = std::ranges::find_if(body.nodes, [&](const FileNode& node) {
    return std::ranges::find(node.outputs, value) != node.outputs.end();
  });
  return found == body.nodes.end() ? nullptr : &*found;
}

}  // namespace dxp::onnx
