# Made by `make pins` from the dependencies in pyproject.toml.
name: trialbook
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - alembic==1.20.1
      - cloudpickle==3.1.3
      - duckdb==2.0.1
      - filelock==4.7.0
      - holidays==0.111
      - jinja2==3.1.6
      - joblib==1.6.0
      - liac-arff==2.5.0
      - lightgbm==4.7.0
      - matplotlib==3.11.2
      - mlflow==3.18.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - optuna==5.1.0
      - pandas==3.1.2
      - pillow==13.0.0
      - psutil==7.2.2
      - pyarrow==26.0.1
      - pyreadstat==1.3.9
      - python-calamine==0.11.0
      - pyyaml==6.0.5
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - skops==0.16.0
      - sqlalchemy==2.1.10
      - statsmodels==0.15.0
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - xgboost==3.2.0
