// A program that we talk to in NPY files, over its standard input and output. Its standard error
// is ours.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>

#include "corpus/formats/npy.h"

namespace dxp {

// Not for use from several threads at once.
class Child {
 public:
  // Starts `command` with /bin/sh.
  Child(const std::string& command, std::chrono::seconds patience);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Closes its input, and kills it with all that it started unless it then ends promptly.
  ~Child();

  // Writes `request`, which may be empty, and reads one array. If the program dies, takes longer
  // than the patience or writes anything else, this throws, and the child is of no further use.
  NpyArray Exchange(std::string_view request);

 private:
  struct Descriptor {
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { Close(); }
    void Close();

    int number = -1;
  };

  static void OpenPipe(Descriptor& from, Descriptor& to);
  void Send(std::string_view& request) const;
  void Receive(std::string& answer);
  // Ends the program, and says how it ended.
  std::string Stop();

  std::chrono::seconds patience_;
  Descriptor input_;
  Descriptor output_;
  pid_t pid_ = -1;
};

}  // namespace dxp
