from .comparison import Comparison as Comparison
from .comparison import late_reward as late_reward
from .plan import STUDY as STUDY
