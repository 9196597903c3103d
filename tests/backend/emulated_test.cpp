#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "autodiff/ops.h"
#include "backend/address.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

// Runs it in a child process.
bool faults(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    work();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
}

TEST_CASE("the host faults on the emulated device's memory, and not on the CPU's") {
  const std::vector<double> numbers{1, 2};
  for (Device* device : {&cpu_device(), &emulated_device()}) {
    Tape tape(*device, Precision::f64);
    const Var uploaded = tape.constant(1, 2, numbers);
    const Var sum = add(tape, uploaded, uploaded);
    const Storage<Real> weights = device->upload(Tensor::of({2}, numbers));
    for (const Output buffer : {uploaded->value, sum->value, weights.buffer}) {
      volatile double* const number = address_of<double>(buffer);
      CHECK(faults([&] { [[maybe_unused]] const double read = *number; }) ==
            (device != &cpu_device()));
      CHECK(faults([&] { *number = 0; }) == (device != &cpu_device()));
    }
    CHECK(tape.download(sum) == std::vector<double>{2, 4});
  }
}

}  // namespace
}  // namespace iclab::test
