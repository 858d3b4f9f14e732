#include "app/core/apply/recorded_command.h"

#include <gmock/gmock.h>

#include "app/core/apply/secrets.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace {

TEST(ShellLine, AShellSplitsItIntoTheSameWords) {
  const std::vector<std::string> words{"a b", "", "it's", "$HOME", "*", "~", "`id`;", "\\n", "#"};
  std::vector<std::string> command{"printf", "%s|"};
  command.insert(command.end(), words.begin(), words.end());
  EXPECT_EQ(run_command(shell_words(shell_line(command))).output, join(words, "|") + "|");
  EXPECT_EQ(shell_line({"a=b/c", "d=e"}), "'a=b/c' d=e");
  EXPECT_EQ(shell_line(shell_words("A=1 python 'x y'")), "A=1 python 'x y'");
}

TEST(Secrets, AreMaskedAndNothingElseIs) {
  for (const auto& [line, masked] : std::vector<std::pair<std::string, std::string>>{
           {"t --hf-token abc --lr 1", "t --hf-token <secret> --lr 1"},
           {"t --password 'a b' x", "t --password <secret> x"},
           {"env WANDB_API_KEY=abc t --api_key=d", "env WANDB_API_KEY=<secret> t --api_key=<secret>"},
           {"bash -c 'TOKEN=abc t --secret d'", "bash -c 'TOKEN=<secret> t --secret <secret>'"},
           {"t hf_abcdefghijklmnopqrstuvwxyz", "t <secret>"},
           {"t --db=s3://me:abc@host/a@b", "t --db=s3://<secret>@host/a@b"}})
    EXPECT_EQ(without_secrets(line), masked);
  const std::string plain = "t  --max-tokens 8 --tokenizer 'g 2' --use-auth --x hf_train_a_language_model.py";
  EXPECT_EQ(without_secrets(plain), plain);
}

TEST(RecordedCommands, OneThatCannotBeShownAsItIsIsRefused) {
  const auto parse = [](const std::string& line, bool is_own) {
    return parse_recorded_command(R"({"version": 1, "folder": "/", "command": ")" + line + "\"}", is_own);
  };
  for (const std::string& line :
       {std::string("a\\rb"), std::string("a\\u001b[2K"), std::string("a\\nb"), std::string("a\\u0000b"),
        std::string("a\\u202eb"), std::string(" "), "a" + std::string(3000, ' ') + "b"})
    EXPECT_THROW(parse(line, true), UserError) << line;
  EXPECT_THROW(parse("pyth\\u043en", false), UserError);
  EXPECT_EQ(parse("caf\\u00e9", true).folder, "/");
  EXPECT_EQ(parse("a", false).folder, "");
  EXPECT_THAT(parse("a <secret>", false).caveat, ::testing::HasSubstr("made elsewhere"));
}

}  // namespace
}  // namespace fusescope
