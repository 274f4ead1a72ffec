#include <atomic>
#include <cmath>
#include <csignal>
#include <thread>

#include "corpus/formats/npy.h"
#include "harnesses/models/load/model_file.h"
#include "tests/support/files.h"

namespace dxp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The programs are shell commands. `cat` is a model whose scores are its input.
class Command : public testing::Test {
 protected:
  // Prints an array of zeros.
  std::string Print(const Shape& shape) {
    const Path path = folder_ / (Describe(shape) + ".npy");
    WriteFile(path, EncodeNpy(shape, Values(Volume(shape))));
    return "cat " + path.string() + "; ";
  }

  // Copies this many requests of one input, to stdout unless redirected.
  static std::string Copy(int requests) {
    return fmt::format("dd bs=1 count={} status=none",
                       requests * EncodeNpy({1, 2}, Values(2)).size());
  }

  static std::unique_ptr<Model> Open(const std::string& command,
                                     const std::map<std::string, std::string>& options = {}) {
    const ModelSpec spec{
        .path = "cmd:" + command, .options = options, .output_kind = OutputKind::kLogits};
    return ModelFile(spec).Bind(
        {.space = {.kind = InputKind::kTensor, .shape = {2}}, .probes = {{1, 2}}});
  }

  std::string File(const std::string& name) const { return folder_ / name; }

 private:
  TemporaryFolder folder_;
};

TEST_F(Command, IsABlackBoxThatTakesBatchesLargerThanAPipe) {
  const auto model = Open(Print({1, 2}) + "cat");
  EXPECT_FALSE(model->info().white_box());
  const Values input{3, -4};
  const Response response =
      model->Run({.inputs = std::vector<std::span<const float>>(50'000, input)});
  EXPECT_EQ(response.scores.data.size(), 100'000);
  EXPECT_THAT(response.scores[49'999], ElementsAre(3, -4));
}

TEST_F(Command, GivesEachThreadItsOwnAnswers) {
  const auto model = Open(Print({1, 2}) + "cat", {{"processes", "2"}});
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (int i = 0; i < 25; ++i) {
          const Values input{static_cast<float>(thread), static_cast<float>(i)};
          right += model->Confirm(input).scores == input;
        }
      });
    }
  }
  EXPECT_EQ(right, 100);
}

TEST_F(Command, ACrashIsAnErrorOfThatInputAndTheProgramStartsAgain) {
  const auto model = Open(Print({1, 2}) + Copy(4) + "; kill -KILL $$");
  const Values input{5, 6};
  Confirmation answer;
  for (int i = 0; i < 5 && answer.error.empty(); ++i) answer = model->Confirm(input);
  EXPECT_THAT(answer.error, HasSubstr("died of signal 9"));
  EXPECT_TRUE(std::isnan(answer.scores[0]));
  EXPECT_EQ(model->Confirm(input).scores, input);
}

TEST_F(Command, AProgramThatHangsIsKilled) {
  const std::string command = Print({1, 2}) + "echo $$ >" + File("pid") + "; exec sleep 1000";
  EXPECT_THAT([&] { Open(command, {{"timeout", "1"}}); }, Refuses("gave no", "in 1 s"));
  EXPECT_NE(kill(std::stoi(ReadFile(File("pid"))), 0), 0);
}

TEST_F(Command, AProgramThatDoesNotStartIsRefused) {
  EXPECT_THAT([&] { Open(File("absent") + " 2>&-"); }, Refuses("absent", "was not found"));
  EXPECT_THAT([] { Open("exit 3"); }, Refuses("exited with status 3"));
  EXPECT_THAT([] { Open(""); }, Refuses("needs a program"));
  EXPECT_THAT([] { Open("cat", {{"timeout", "soon"}}); }, Refuses("timeout", "whole number"));
}

TEST_F(Command, NonsenseIsRefused) {
  const std::string greet_and_read = Print({1, 2}) + Copy(1) + " >" + File("request") + "; ";
  EXPECT_THAT([] { Open("echo Loading"); }, Refuses("Loading", "stderr"));
  EXPECT_THAT([&] { Open(Print({2})); }, Refuses("a batch of one input"));
  EXPECT_THAT([&] { Open(greet_and_read + Print({3, 2})); }, Refuses("batch of 1", "3x2"));
  WriteFile(File("two"), EncodeNpy({1, 2}, Values(2)) + EncodeNpy({1, 2}, Values(2)));
  EXPECT_THAT([&] { Open(greet_and_read + "cat " + File("two")); }, Refuses("more than one"));
}

TEST_F(Command, TheHashCoversTheFilesThatTheCommandNames) {
  const ModelSpec spec{.path = "cmd:" + Print({1, 2}) + "true " + File("weights")};
  WriteFile(File("weights"), "old");
  const uint64_t before = ModelFile(spec).hash();
  EXPECT_EQ(ModelFile(spec).hash(), before);
  WriteFile(File("weights"), "new");
  EXPECT_NE(ModelFile(spec).hash(), before);
}

}  // namespace
}  // namespace dxp
