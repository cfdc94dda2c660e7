// Written by tools/fit_presets.py. Do not edit.
//
// The curves are fitted to the nccl-tests measurements of NVIDIA's aiconfigurator
// (ai-dynamo/aiconfigurator 095f58a, Apache-2.0), and the network's figures to those of Echo
// (NetX-lab/Echo 15f0d12, MIT).

#ifndef COMMREPLAY_REPLAY_ANALYSIS_MACHINES_FITTED_H_
#define COMMREPLAY_REPLAY_ANALYSIS_MACHINES_FITTED_H_

#include "replay/analysis/machines/machines.h"

namespace commreplay {

inline constexpr double kLaunchUs = 8.41;
inline constexpr double kFullRateUs = 500;
inline constexpr double kRampExponent = 0.192;
inline constexpr double kNetworkHopUs = 17;
inline constexpr double kNetworkEfficiency = 0.618;

// clang-format off
inline constexpr MeasuredCurve kMeasuredCurves[] = {
    {"a100-sxm", Kind::kAllGather, 2, {9.4, 144.4, 261, 0.273}},
    {"a100-sxm", Kind::kAllGather, 4, {10.8, 180.6, 229, 0.354}},
    {"a100-sxm", Kind::kAllGather, 8, {15.6, 206.7, 1349, 0.152}},
    {"a100-sxm", Kind::kAllReduce, 2, {10.0, 185.5, 305, 0.279}},
    {"a100-sxm", Kind::kAllReduce, 4, {14.4, 210.6, 829, 0.177}},
    {"a100-sxm", Kind::kAllReduce, 8, {22.0, 220.5, 1719, 0.138}},
    {"a100-sxm", Kind::kAllToAll, 2, {11.0, 157.7, 184, 0.293}},
    {"a100-sxm", Kind::kAllToAll, 4, {12.5, 190, 323, 0.215}},
    {"a100-sxm", Kind::kAllToAll, 8, {13.0, 192.7, 262, 0.255}},
    {"a100-sxm", Kind::kReduceScatter, 2, {9.2, 161.1, 175, 0.303}},
    {"a100-sxm", Kind::kReduceScatter, 4, {11.1, 196.9, 416, 0.228}},
    {"a100-sxm", Kind::kReduceScatter, 8, {15.0, 210.7, 916, 0.173}},
    {"b200", Kind::kAllGather, 2, {8.8, 413.7, 66, 0.343}},
    {"b200", Kind::kAllGather, 4, {11.3, 552, 124, 0.319}},
    {"b200", Kind::kAllGather, 8, {17.2, 618.8, 254, 0.209}},
    {"b200", Kind::kAllReduce, 2, {10.3, 517.7, 169, 0.206}},
    {"b200", Kind::kAllReduce, 4, {15.5, 624.5, 383, 0.175}},
    {"b200", Kind::kAllReduce, 8, {26.4, 703.3, 843, 0.206}},
    {"b200", Kind::kAllToAll, 2, {9.5, 305.4, 64, 0.359}},
    {"b200", Kind::kAllToAll, 4, {10.3, 443.3, 43, 0.418}},
    {"b200", Kind::kAllToAll, 8, {11.1, 526.1, 171, 0.263}},
    {"b200", Kind::kReduceScatter, 2, {8.9, 386.5, 63, 0.278}},
    {"b200", Kind::kReduceScatter, 4, {11.5, 542.1, 122, 0.270}},
    {"b200", Kind::kReduceScatter, 8, {17.0, 618.4, 328, 0.188}},
    {"b300", Kind::kAllGather, 2, {7.9, 429, 55, 0.418}},
    {"b300", Kind::kAllGather, 4, {11.0, 569.8, 118, 0.308}},
    {"b300", Kind::kAllGather, 8, {16.2, 630.5, 245, 0.265}},
    {"b300", Kind::kAllReduce, 2, {10.0, 532.2, 166, 0.208}},
    {"b300", Kind::kAllReduce, 4, {14.7, 632.5, 269, 0.218}},
    {"b300", Kind::kAllReduce, 8, {25.4, 717.2, 858, 0.204}},
    {"b300", Kind::kAllToAll, 2, {7.3, 311.6, 21, 0.714}},
    {"b300", Kind::kAllToAll, 4, {9.5, 474.9, 30, 0.569}},
    {"b300", Kind::kAllToAll, 8, {12.2, 580.2, 261, 0.171}},
    {"b300", Kind::kReduceScatter, 2, {8.4, 393.8, 53, 0.313}},
    {"b300", Kind::kReduceScatter, 4, {10.9, 549.3, 113, 0.270}},
    {"b300", Kind::kReduceScatter, 8, {16.2, 626.7, 247, 0.248}},
    {"gb200", Kind::kAllGather, 2, {9.7, 430.9, 105, 0.250}},
    {"gb200", Kind::kAllGather, 4, {11.9, 561.9, 126, 0.287}},
    {"gb200", Kind::kAllReduce, 2, {11.0, 524.4, 166, 0.192}},
    {"gb200", Kind::kAllReduce, 4, {16.0, 629.3, 348, 0.200}},
    {"gb200", Kind::kAllToAll, 2, {8.5, 309.5, 22, 0.707}},
    {"gb200", Kind::kAllToAll, 4, {10.2, 457.1, 23, 0.604}},
    {"gb200", Kind::kReduceScatter, 2, {9.6, 389.3, 59, 0.257}},
    {"gb200", Kind::kReduceScatter, 4, {11.9, 544, 122, 0.263}},
    {"gb300", Kind::kAllGather, 2, {8.3, 432.7, 59, 0.355}},
    {"gb300", Kind::kAllGather, 4, {11.3, 569.6, 124, 0.288}},
    {"gb300", Kind::kAllReduce, 2, {9.6, 526.9, 106, 0.264}},
    {"gb300", Kind::kAllReduce, 4, {15.3, 635.3, 357, 0.189}},
    {"gb300", Kind::kAllToAll, 2, {8.3, 324.1, 19, 0.728}},
    {"gb300", Kind::kAllToAll, 4, {9.9, 478.6, 22, 0.605}},
    {"gb300", Kind::kReduceScatter, 2, {8.4, 395, 53, 0.309}},
    {"gb300", Kind::kReduceScatter, 4, {11.5, 550.5, 126, 0.245}},
    {"h100-sxm", Kind::kAllGather, 2, {5.3, 247.1, 205, 0.242}},
    {"h100-sxm", Kind::kAllGather, 4, {7.3, 313.8, 374, 0.195}},
    {"h100-sxm", Kind::kAllGather, 8, {10.8, 326.7, 276, 0.195}},
    {"h100-sxm", Kind::kAllReduce, 2, {6.3, 306.7, 377, 0.188}},
    {"h100-sxm", Kind::kAllReduce, 4, {9.7, 343.4, 399, 0.154}},
    {"h100-sxm", Kind::kAllReduce, 8, {15.8, 442.5, 673, 0.202}},
    {"h100-sxm", Kind::kAllToAll, 2, {5.2, 258.3, 24, 0.693}},
    {"h100-sxm", Kind::kAllToAll, 4, {6.6, 280.6, 47, 0.502}},
    {"h100-sxm", Kind::kAllToAll, 8, {8.7, 314, 529, 0.126}},
    {"h100-sxm", Kind::kReduceScatter, 2, {5.7, 241, 379, 0.159}},
    {"h100-sxm", Kind::kReduceScatter, 4, {7.3, 300.1, 232, 0.171}},
    {"h100-sxm", Kind::kReduceScatter, 8, {10.5, 329.6, 281, 0.145}},
    {"h200", Kind::kAllGather, 2, {5.3, 248.7, 199, 0.234}},
    {"h200", Kind::kAllGather, 4, {7.5, 308.5, 250, 0.202}},
    {"h200", Kind::kAllGather, 8, {12.5, 334.6, 453, 0.124}},
    {"h200", Kind::kAllReduce, 2, {6.4, 305.3, 328, 0.176}},
    {"h200", Kind::kAllReduce, 4, {9.9, 338.8, 254, 0.158}},
    {"h200", Kind::kAllReduce, 8, {16.6, 458.9, 656, 0.212}},
    {"h200", Kind::kAllToAll, 2, {5.0, 266.4, 20, 0.712}},
    {"h200", Kind::kAllToAll, 4, {6.0, 292.6, 25, 0.585}},
    {"h200", Kind::kAllToAll, 8, {9.1, 310.7, 529, 0.111}},
    {"h200", Kind::kReduceScatter, 2, {5.4, 233.2, 199, 0.186}},
    {"h200", Kind::kReduceScatter, 4, {7.3, 304.3, 271, 0.153}},
    {"h200", Kind::kReduceScatter, 8, {11.2, 332.6, 273, 0.144}},
    {"l40s", Kind::kAllGather, 2, {5.6, 19.37, 158, 0.202}},
    {"l40s", Kind::kAllGather, 4, {8.4, 4.744, 332, 0.054}},
    {"l40s", Kind::kAllGather, 8, {11.7, 1.199, 3062, 0.086}},
    {"l40s", Kind::kAllReduce, 2, {5.8, 19.98, 242, 0.182}},
    {"l40s", Kind::kAllReduce, 4, {11.4, 5.141, 306, 0.020}},
    {"l40s", Kind::kAllReduce, 8, {17.8, 1.465, 1253, 0.161}},
    {"l40s", Kind::kAllToAll, 2, {8.7, 22.11, 133, 0.213}},
    {"l40s", Kind::kAllToAll, 4, {8.6, 4.584, 119, 0.187}},
    {"l40s", Kind::kAllToAll, 8, {9.5, 1.953, 240555, 0.109}},
    {"l40s", Kind::kReduceScatter, 2, {5.3, 18.59, 156, 0.200}},
    {"l40s", Kind::kReduceScatter, 4, {7.9, 4.886, 322, 0.117}},
    {"l40s", Kind::kReduceScatter, 8, {11.2, 1.664, 14664, 0.109}},
    {"rtx-pro-6000", Kind::kAllGather, 2, {5.8, 31.73, 164, 0.181}},
    {"rtx-pro-6000", Kind::kAllGather, 4, {9.0, 23.4, 120, 0.178}},
    {"rtx-pro-6000", Kind::kAllGather, 8, {13.9, 22.86, 199, 0.276}},
    {"rtx-pro-6000", Kind::kAllReduce, 2, {6.2, 36.72, 189, 0.150}},
    {"rtx-pro-6000", Kind::kAllReduce, 4, {12.7, 25.45, 214, 0.138}},
    {"rtx-pro-6000", Kind::kAllReduce, 8, {23.8, 23.83, 399, 0.241}},
    {"rtx-pro-6000", Kind::kAllToAll, 2, {6.1, 25.69, 16, 0.399}},
    {"rtx-pro-6000", Kind::kAllToAll, 4, {8.3, 23.96, 850, 0.096}},
    {"rtx-pro-6000", Kind::kAllToAll, 8, {11.8, 18.43, 17604, 0.051}},
    {"rtx-pro-6000", Kind::kReduceScatter, 2, {5.5, 30.27, 169, 0.171}},
    {"rtx-pro-6000", Kind::kReduceScatter, 4, {9.2, 23.42, 134, 0.162}},
    {"rtx-pro-6000", Kind::kReduceScatter, 8, {14.5, 23.13, 194, 0.276}},
};
// clang-format on

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_MACHINES_FITTED_H_
