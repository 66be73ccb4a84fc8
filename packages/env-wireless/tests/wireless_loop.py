"""One step, written plainly, user by user. The benchmark times it too."""

import math


def plain_step(cell, gain, load, sensitivity, actions):
    """Each user's QoE and subcarriers, from gains [users][subcarriers] and both actions."""
    groups = [list(range(cell.semantic_users)), list(range(cell.semantic_users, cell.users))]
    bands, powers = ([action[part] for action in actions] for part in (0, 1))
    asked = [round(share / max(sum(bands), 1) * cell.subcarriers) for share in bands]
    counts = [min(max(asked[0], len(groups[0])), cell.subcarriers - len(groups[1]))]
    counts.append(min(max(asked[1], len(groups[1])), cell.subcarriers - counts[0]))
    ratio = cell.ratio[0] + actions[0][2] * (cell.ratio[1] - cell.ratio[0])
    free, qoe, held = set(range(cell.subcarriers)), [], []
    for users, count, power, demand in zip(groups, counts, powers, load, strict=True):
        totals = [sum(column) for column in zip(*(gain[user] for user in users), strict=True)]
        taken = sorted(free, key=totals.__getitem__, reverse=True)[:count]
        free -= set(taken)
        watts = cell.power_watts * power / max(sum(powers), 1) / count
        for turn, user in enumerate(users):
            held.append(taken[turn :: len(users)])
            snrs = [watts * gain[user][n] for n in held[-1]]
            if user in groups[0]:
                qoe.append(_semantic(cell, snrs, ratio, demand, sensitivity))
            else:
                share = sum(cell.spacing_hz * math.log2(1 + s) for s in snrs) / cell.required_rate
                qoe.append(min(share / demand, 1) ** 2 if cell.contested else min(share, 1))
    return qoe, held


def _semantic(cell, snrs, ratio, load, sensitivity):
    mean = sum(snrs) / len(snrs)
    alike = 1 - math.exp(-0.8 / (ratio + 0.1) * mean ** (0.6 + 0.2 * ratio))
    if not cell.contested:
        return 0.7 * alike + 0.3 * (1 - ratio)
    delivered = min(len(snrs) / (20 * ratio * load), 1) ** 2
    return delivered * alike * (0.7 * ratio**sensitivity + 0.3 * (1 - ratio))
