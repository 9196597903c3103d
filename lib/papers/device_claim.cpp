#include "agreement/agreement.h"
#include "papers/claim.h"

namespace iclab {
namespace {

class DeviceClaim : public Claim {
 public:
  void declare(Options& /*options*/) override {}

  void check(Checking& checking) const override {
    checking.require_no_input();
    Device& device = default_device();
    const Value setting =
        Value::object({{"device", device.name()}, {"math", name_of(device.math())}});
    Index cases = 0;
    Index failures = 0;
    compare_with_cpu(device, [&](const Disagreement& gap) {
      ++cases;
      failures += gap.value <= gap.bound ? 0 : 1;
      checking.report_bound(
          gap.quantity, gap.value, gap.bound,
          Value::object(
              {{"case", gap.name}, {"dtype", name_of(gap.precision)}, {"worst", gap.worst}})
              .fill(setting));
    });
    checking.report_bound("failures", static_cast<double>(failures), 0,
                          Value::object({{"cases", cases}}).fill(setting));
  }
};

}  // namespace

std::unique_ptr<Claim> make_device_claim() { return std::make_unique<DeviceClaim>(); }

}  // namespace iclab
