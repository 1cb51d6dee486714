import sys

from wp_controller.cli import main

sys.exit(main())
