#pragma once

#include <string_view>

namespace iclab::plot {

// On a narrow screen each row of a table becomes a block of labelled lines.
inline constexpr std::string_view kReportStyle = R"(
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 66rem; padding: 1rem; color: #1c1c1c; background: #fff;
       font: 16px/1.5 system-ui, Helvetica, Arial, sans-serif; overflow-wrap: anywhere }
h2 { margin: 2.2rem 0 .5rem; border-bottom: 2px solid #1c1c1c }
h3 { margin: 0 0 .4rem; font-size: 1.1rem }
a { color: #005a8f }
p, ul { margin: .4rem 0 }
section h3, nav h3 { margin-top: 1.4rem }
section a { text-decoration: none }
h4 { margin: .8rem 0 .2rem; color: #555 }
nav ul { padding: 0; list-style: none }
nav li { display: flex; gap: .6rem; align-items: baseline; margin: .3rem 0 }
nav li .verdict { flex: 0 0 14rem }
nav small { display: inline; white-space: nowrap }
article { padding: 1.2rem 0; border-bottom: 1px solid #ccc }
table { width: 100%; margin: .7rem 0; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .9rem .3rem 0; text-align: left; vertical-align: baseline }
th { color: #555; font-size: .85rem; white-space: nowrap }
tbody tr { border-top: 1px solid #e4e4e4 }
small, .name { color: #555 }
small { display: block }
.verdict { display: inline-block; padding: 0 .5rem; border: 1px solid; border-radius: .3rem;
           font-size: .9rem; font-weight: 600; white-space: nowrap }
.holds { color: #005a8f; background: #e6f2f9 }
.violated { color: #fff; background: #a63e00; border-color: #a63e00 }
.inconclusive { color: #5c4a00; background: #fdf6d8; border-style: dashed }
.untested { color: #444; background: #f0f0f0; border-style: dotted }
.plain { color: #555 }
figure { margin: .8rem 0; overflow-x: auto }
img { display: block; max-width: 100%; height: auto }
pre { margin: .6rem 0 0; padding: .6rem; background: #f4f4f4; font-size: .82rem; white-space: pre-wrap }
@media (min-width: 641px) { td.number { white-space: nowrap } }
@media (max-width: 640px) {
  thead, td:empty { display: none }
  table, tbody, tr, td { display: block }
  tr { padding: .4rem 0 }
  td { position: relative; padding: .1rem 0 .1rem 5.6rem }
  td::before { content: attr(data-name); position: absolute; left: 0; color: #555 }
  nav li { display: block }
}
)";

}  // namespace iclab::plot
