import sys

from interwoven.studio.app import show

if __name__ == "__main__":
    show(sys.argv[1], sys.argv[2:])
