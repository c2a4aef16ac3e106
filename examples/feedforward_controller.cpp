// The torque law of a ros2_control or libfranka controller, with an exported hil.Dynamics as its feedforward.
//
//     hil run arm --fast --save arm.lwpr
//     hil export arm.lwpr --format c --out exported
//     gcc -O2 -c exported/arm.c && g++ -O2 -Iexported feedforward_controller.cpp arm.o && ./a.out

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <optional>

#include "arm.h"

using Joints = std::array<double, ARM_N_JOINTS>;  // In the order of arm_joint_names.

class FeedforwardController {
public:
    struct Target { Joints position, velocity, acceleration; };

    FeedforwardController(const Joints &kp, const Joints &kd, const Joints &torque_limits)
        : kp_(kp), kd_(kd), torque_limits_(torque_limits) {}

    // In on_activate(), or before robot.control().
    void activate() { arm_start(&state_); }

    // In update(), or in the control callback. Without a result, stop the robot.
    std::optional<Joints> update(double period_s, const Target &target, const Joints &position,
                                 const Joints &velocity) {
        Floats feedforward;
        if (!arm_step(&state_, static_cast<float>(period_s), floats(target.position).data(),
                      floats(target.velocity).data(), floats(target.acceleration).data(), feedforward.data()))
            return std::nullopt;
        Joints torques;
        for (std::size_t j = 0; j < torques.size(); j++) {
            // The feedforward includes gravity. libfranka adds that itself, so there subtract model.gravity(state).
            const double torque = static_cast<double>(feedforward[j]) + kp_[j] * (target.position[j] - position[j])
                + kd_[j] * (target.velocity[j] - velocity[j]);
            if (!std::isfinite(torque)) return std::nullopt;
            torques[j] = std::clamp(torque, -torque_limits_[j], torque_limits_[j]);
        }
        return torques;
    }

private:
    using Floats = std::array<float, ARM_N_JOINTS>;

    static Floats floats(const Joints &values) {
        Floats result;
        std::transform(values.begin(), values.end(), result.begin(), [](double v) { return static_cast<float>(v); });
        return result;
    }

    Joints kp_, kd_, torque_limits_;
    arm_state state_{};
};

// In place of the robot: a second of a sine on every joint, followed exactly.
int main() {
    const auto all = [](double value) { Joints joints; joints.fill(value); return joints; };
    FeedforwardController controller(all(40), all(2), all(80));
    controller.activate();
    std::optional<Joints> torques;
    for (int cycle = 0; cycle < 1000; cycle++) {
        const double time_s = 0.001 * cycle;
        const FeedforwardController::Target target{
            all(0.3 * std::sin(time_s)), all(0.3 * std::cos(time_s)), all(-0.3 * std::sin(time_s))};
        torques = controller.update(0.001, target, target.position, target.velocity);
        if (!torques) return 1;
    }
    for (std::size_t j = 0; j < torques->size(); j++) std::printf("%s %.4f\n", arm_joint_names[j], (*torques)[j]);
}
