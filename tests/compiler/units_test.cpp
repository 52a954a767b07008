#include <catch2/catch_test_macros.hpp>

#include "compiler/base/quantity.h"
#include "compiler/base/time.h"

namespace kueuec::testing {
namespace {

using Pairs = std::initializer_list<std::pair<const char*, std::string>>;

Quantity quantity(std::string_view text) { return Quantity::parse(text).value(); }

}  // namespace

TEST_CASE("a quantity is respelled exactly") {
  for (const auto& [text, canonical] : Pairs{{"0", "0"},
                                             {"-0Gi", "0"},
                                             {"+8", "8"},
                                             {"007", "7"},
                                             {"1000", "1k"},
                                             {"1024", "1024"},
                                             {"0.5", "500m"},
                                             {".25", "250m"},
                                             {"5.", "5"},
                                             {"1.5Gi", "1536Mi"},
                                             {"1024Mi", "1Gi"},
                                             {"0.5Ki", "512"},
                                             {"1.5T", "1500G"},
                                             {"12e6", "12M"},
                                             {"1E+3", "1k"},
                                             {"1E", "1E"},
                                             {"1e-3", "1m"},
                                             {"-1500m", "-1500m"},
                                             {"123456789012345678", "123456789012345678"}}) {
    INFO(text);
    CHECK(quantity(text).str() == canonical);
    CHECK(quantity(canonical) == quantity(text));
  }
}

TEST_CASE("what Kubernetes takes for no quantity is refused") {
  for (const char* text : {"", ".", "Gi", "1K", "1GB", "1gi", "1 Gi", " 1", "1,000", "1_000", "1.2.3", "--1",
                           "1e", "1e+-3", "1e1.5", "0x10", "1Ki5", "unlimited"}) {
    INFO(text);
    CHECK_FALSE(Quantity::parse(text));
  }
}

TEST_CASE("quantities round up, and cpu is counted in thousandths") {
  CHECK(quantity("0.0000000001").str() == "1n");
  CHECK(quantity("1e-999").str() == "1n");
  CHECK(quantity("1.5").as_request("cpu") == Amount(1500));
  CHECK(quantity("1.5").as_request("memory") == Amount(2));
  CHECK(quantity("1u").as_quota("cpu") == Amount(1));
  CHECK(quantity("-4").as_request("cpu") == Amount());
  CHECK((quantity("1n") * quantity("1n")).str() == "1n");
  CHECK((quantity("-1.5") * quantity("2Gi")).str() == "-3Gi");
}

TEST_CASE("a huge request saturates, and a huge quota is unlimited") {
  for (const char* text : {"9223372036854775807", "8Ei", "999999999Ei", "1e999"}) {
    INFO(text);
    CHECK(quantity(text).str() == "9223372036854775807");
    CHECK(quantity(text).as_request("cpu") == Amount::largest_request());
    CHECK(quantity(text).as_quota("memory").is_unlimited());
  }
  CHECK_FALSE(quantity("9223372036854775806").as_quota("memory").is_unlimited());
  CHECK(quantity("10P").as_quota("cpu").is_unlimited());
  CHECK_FALSE(quantity("9P").as_quota("cpu").is_unlimited());
  CHECK(quantity("7Ei") + quantity("7Ei") == Quantity::unlimited());
  CHECK(quantity("7Ei") * quantity("7Ei") == Quantity::unlimited());
  CHECK(Amount::largest_request().times(2'000'000'000) == Amount::largest_request());
}

TEST_CASE("sums of amounts are never wrapped, and unlimited absorbs") {
  const Amount most = Amount::largest_request();
  CHECK(most + most + most - most - most == most);
  CHECK((Amount::unlimited() + Amount(1)).is_unlimited());
  CHECK((Amount::unlimited() - most).is_unlimited());
}

TEST_CASE("amounts are shown as people write them") {
  CHECK(show_amount(Amount(1500), "cpu") == "1500m");
  CHECK(show_amount(Amount(2'000'000), "cpu") == "2000");
  CHECK(show_amount(quantity("16Gi").as_quota("memory"), "memory") == "16Gi");
  CHECK(show_amount(quantity("2G").as_quota("memory"), "memory") == "2G");
  CHECK(show_amount(Amount(1024), "example.com/gpu") == "1024");
  CHECK(show_amount(Amount::unlimited(), "cpu") == "unlimited");
}

TEST_CASE("times are RFC 3339, to the second") {
  CHECK(Instant::parse("1970-01-02T00:00:01Z").value().unix_seconds == 86'401);
  for (const auto& [text, utc] : Pairs{{"2024-02-29T23:59:59.999Z", "2024-02-29T23:59:59Z"},
                                       {"2026-01-01T01:00:00+05:30", "2025-12-31T19:30:00Z"},
                                       {"1969-12-31T22:00:00-01:00", "1969-12-31T23:00:00Z"}}) {
    CHECK(Instant::parse(text).value().str() == utc);
  }
  for (const char* text :
       {"", "2026-01-01", "2026-01-01T00:00:00", "2026-01-01 00:00:00Z", "2026-02-29T00:00:00Z",
        "2026-01-01T24:00:00Z", "2026-01-01T00:00:00.Z", "2026-01-01T00:00:00+0100"}) {
    INFO(text);
    CHECK_FALSE(Instant::parse(text));
  }
}

TEST_CASE("durations are spelled as in Go") {
  for (const auto& [text, canonical] : Pairs{{"0", "0s"},
                                             {"90s", "1m30s"},
                                             {"1.5h", "1h30m"},
                                             {"168h0m0s", "168h"},
                                             {"-250ms", "-250ms"},
                                             {"3\u00b5s2\u03bcs1ns", "5us1ns"}}) {
    CHECK(Duration::parse(text).value().str() == canonical);
  }
  for (const char* text : {"", "-", "5", "s", "7d", "1h 30m", "1h-5m", "3000000h"}) {
    INFO(text);
    CHECK_FALSE(Duration::parse(text));
  }
}

TEST_CASE("amounts are described as people write them") {
  constexpr Int128 mebibyte = 1 << 20;
  CHECK(describe_amount(Amount(192 * mebibyte), "memory") == "192Mi");
  CHECK(describe_amount(Amount((192 * mebibyte) + 1), "memory") == "just over 192Mi");
  CHECK(describe_amount(Amount((192 * mebibyte) + 600'001), "memory") == "over 192Mi");
  CHECK(describe_amount(Amount(2500), "cpu") == "2.5");
  CHECK(describe_amount(Amount(1024), "nvidia.com/gpu") == "1024");
}

}  // namespace kueuec::testing
