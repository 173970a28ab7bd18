from .comparison import Comparison as Comparison
from .comparison import late_reward as late_reward
from .setup import STUDY as STUDY
