from .experiment import measured as measured
from .showing import dearest_mistakes as dearest_mistakes
from .showing import plot_efficiency as plot_efficiency
from .study import STUDY as STUDY
from .study import with_layers as with_layers
