"""The raid's names and constants. The board is the unit square and every number is invented."""

import math
from dataclasses import dataclass, fields

DRONES = 20
VEHICLES = 15
HEALTH = 3  # of the radar and of the site
RADAR_AT = (0.62, 0.86)
SITE_AT = (0.82, 0.28)

ACTIONS = (
    "wait",
    "attack radar",
    "attack site",
    "attack vehicles",
    "support",
    "divert to site",
    "divert to radar",
    "divert to vehicles",
)

_DRONE_POSITIONS = {f"plane{i}_{x}": f"drone {i}'s {x}" for i in range(DRONES) for x in "xy"}
_VEHICLE_POSITIONS = {f"car{i}_{x}": f"vehicle {i}'s {x}" for i in range(VEHICLES) for x in "xy"}
# The paper's names, in its order, and what they mean.
COUNTS = {
    "radarlife": "radar's health",
    "missilelife": "site's health",
    "ack_radar_num": "drones after the radar",
    "ack_plane_radar": "threats to radar hunters",
    "ack_missile_num": "drones after the site",
    "ack_plane_missile": "threats to site hunters",
    "car_ack_num": "drones after vehicles",
    "ack_plane_3": "drones facing 3+ vehicles",
    "ack_plane_2": "drones facing 2 vehicles",
    "ack_plane_1": "drones facing 1 vehicle",
    "notask_plane": "idle drones",
    "noack_plane": "drones facing no vehicle",
    "plane_alive_num": "drones left",
    "ack_car_3": "vehicles with 3+ hunters",
    "ack_car_2": "vehicles with 2 hunters",
    "ack_car_1": "vehicles with 1 hunter",
    "noack_car": "vehicles with no hunter",
    "destroy_car_num": "vehicles destroyed",
}
PLAIN_NAMES = _DRONE_POSITIONS | _VEHICLE_POSITIONS | COUNTS
FEATURES = tuple(PLAIN_NAMES)

GROUPS = {
    "drone positions": list(_DRONE_POSITIONS),
    "vehicle positions": list(_VEHICLE_POSITIONS),
    "radar health": ["radarlife"],
    "site health": ["missilelife"],
    "drone tasks": ["ack_radar_num", "ack_missile_num", "car_ack_num", "notask_plane"],
    "drones under fire": [name for name in COUNTS if "ack_plane" in name],
    "vehicles hunted": ["ack_car_3", "ack_car_2", "ack_car_1", "noack_car"],
    "losses": ["plane_alive_num", "destroy_car_num"],
}


@dataclass(frozen=True)
class Rules:
    """The game's constants. Distances are fractions of the board; speeds and chances are per tick.

    Attributes:
        squad: The most drones that one order moves.
        sight: How far a drone sees vehicles.
        site_reach: How far the site fires while the radar stands.
        blind_reach: How far the site fires once the radar has fallen.
        guard: How far from its post a vehicle chases a drone.
        hold_score: Blue's score each tick for each installation that stands. Without it, a
            learner that discounts prefers to put off a likely loss, and learns to stall.
        order_reward: Paid for an effective decision and charged for an ineffective one.
        speed_bonus: Paid for a win, in proportion to the decisions left under the cap.
        max_decisions: The cap. A game that reaches it is lost.
        pinning: Whether hunters stop blue from firing. One pins a vehicle. A squad pins the site,
            if the radar is down or has a squad after it too.
        lock: The ticks for which a unit must hold its aim, unpinned, before each kill.
        turn: The ticks that a diverted drone loses.
        repair: The chance that a fallen radar is rebuilt, while any vehicle is left.
        ambush: Whether vehicles lie in wait. They then never charge, but are all seen once the site
            falls; rule 3 takes only the quiet ones, and rule 7 only those that aim at a drone.
        spread: The width of the square around each installation in which vehicles have posts.
        radar_down: The share of games that start with the radar down.
        underway: The share of the others that start with every drone sent at the radar.
    """

    squad: int = 4
    sight: float = 0.2
    drone_speed: float = 0.008
    drone_reach: float = 0.08
    drone_hit: float = 0.05
    vehicle_speed: float = 0.004
    vehicle_reach: float = 0.12
    vehicle_hit: float = 0.3
    guard: float = 0.2
    site_reach: float = 1.5
    blind_reach: float = 1.5
    site_hit: float = 1.0
    drone_score: float = 10.0
    vehicle_score: float = 20.0
    hit_score: float = 5.0
    hold_score: float = 0.5
    order_reward: float = 0.01
    win_reward: float = 200.0
    speed_bonus: float = 100.0
    max_decisions: int = 1800
    pinning: bool = True
    lock: int = 4
    turn: int = 12
    repair: float = 0.06
    ambush: bool = True
    spread: float = 0.65
    radar_down: float = 0.2
    underway: float = 0.75

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            least = int(name in ("squad", "max_decisions"))
            if not math.isfinite(value) or value < 0:
                raise ValueError(f"{name} is {value}; give a finite number, 0 or more")
            if name.endswith(("_hit", "repair", "radar_down", "underway")) and value > 1:
                raise ValueError(f"{name} is {value}; give a probability, from 0 to 1")
            if field.type is int and (value < least or value != int(value)):
                raise ValueError(f"{name} is {value}; give a whole number, {least} or more")


RULES = Rules()
# Raid-v0: blue always does the same, so a plan that never looks at the board wins.
RULES_V0 = Rules(
    sight=0.25,
    drone_hit=0.08,
    vehicle_reach=0.08,
    vehicle_hit=0.008,
    site_reach=0.5,
    blind_reach=0.1,
    site_hit=0.3,
    drone_score=3.0,
    vehicle_score=5.0,
    hit_score=30.0,
    hold_score=1.0,
    pinning=False,
    lock=0,
    turn=0,
    repair=0.0,
    ambush=False,
    spread=0.26,
    radar_down=0.0,
    underway=0.0,
)
